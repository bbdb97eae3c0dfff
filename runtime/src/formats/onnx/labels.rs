//! A model's dim names against those of a type. They are only labels, so the two need not be alike.

use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::spec::{AnySpec, DimCursor, Relation, SpecNode, SpecStep, TensorShape};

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
    let spare = pattern.spare_axes(rank).unwrap_or(0);
    let own = pattern.labelled(owner);
    let own_names = (0..own.len())
        .filter_map(|index| Some((pattern.axis_of(index, spare), own.name(index)?.as_str())));
    let tied_names = at.axis_sizes(rank).flat_map(|(axis, size)| {
        let names = size.names().filter(|(_, how)| *how == Relation::Same);
        names.map(move |(name, _)| (axis, name))
    });
    for ours in [Vec::from_iter(own_names), Vec::from_iter(tied_names)] {
        if let Some((name, axis, other)) = misplaced(&ours, model) {
            bail!(
                Shape,
                "the type has `{name}` on axis {axis} of {}, but the model has it on axis {other} of \
                 {model}; order the axes as the model does, or if it means another dim, use \
                 `Binder::relax_dim(\"{name}\")`",
                pattern.show(owner),
                name = brief(name),
            );
        }
    }
    Ok(())
}

/// A name of `ours` that the model has only on other axes, with our axis and the model's.
fn misplaced<'a>(
    ours: &[(usize, &'a str)],
    model: &TensorShape,
) -> Option<(&'a str, usize, usize)> {
    ours.iter().find_map(|&(axis, name)| {
        let has_it = |&axis: &usize| model.name(axis).is_some_and(|label| label == name);
        let mut theirs = (0..model.len()).filter(has_it);
        let agrees = theirs.clone().any(|axis| ours.contains(&(axis, name)));
        Some((name, axis, theirs.find(|_| !agrees)?))
    })
}
