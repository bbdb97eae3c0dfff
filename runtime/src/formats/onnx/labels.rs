//! A model's dim names against those of a type. They are only labels, so the two need not be alike.

use crate::base::error::{Result, bail};
use crate::spec::{AnySpec, DimCursor, Relation, SpecNode, SpecStep, TensorShape, misplaced_name};

/// Fails where a type has a model's dim name on another axis. Equal sizes would hide that in a run.
///
/// `spec` is that of the type, with the model's shapes at its leaves.
pub(super) fn check_axis_order(spec: &AnySpec, at: DimCursor<'_>) -> Result<()> {
    if let SpecNode::Leaf(_, tensor) = &spec.0 {
        return check_tensor(&tensor.shape, at);
    }
    spec.try_children(|step, child| match step {
        SpecStep::Field { variant, index, .. } => check_axis_order(child, at.field(variant, index)),
        _ => check_axis_order(child, at.content()),
    })
}

fn check_tensor(model: &TensorShape, at: DimCursor<'_>) -> Result<()> {
    let (Some(rank), Some((pattern, owner))) = (model.rank(), at.pattern()) else {
        return Ok(());
    };
    // A struct hides a nested one's name that is spelled like its own, so the pattern is asked too.
    let own = pattern.labelled(owner);
    let tied_names = at.axis_sizes(rank).flat_map(|(axis, size)| {
        let names = size.names().filter(|(_, how)| *how == Relation::Same);
        names.map(move |(name, _)| (axis, name))
    });
    let labels = Vec::from_iter((0..rank).map(|axis| model.name(axis).map_or("", |name| name)));
    for ours in [own.named_axes(rank), tied_names.collect()] {
        if let Some(((axis, name), other)) = misplaced_name(&ours, &labels) {
            bail!(
                Shape,
                "the type has `{name}` on axis {axis} of {}, but the model has it on axis {other} of \
                 {model}; order the axes as the model does, or if it means another dim, use \
                 `Binder::relax_dim({:?})`",
                pattern.show(owner),
                labels[other],
            );
        }
    }
    Ok(())
}
