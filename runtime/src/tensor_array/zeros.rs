//! Values from a spec alone: what an unwritten slot reads as, and a batch of no rows.

use crate::batch;
use crate::error::{Error, ErrorKind, Result};
use crate::field::{Field, OwnedLeaf};
use crate::spec::{AnySpec, Labels, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::{DynTensor, Tensor};
use crate::tree::build_from_spec;

/// The one value of zeros that fits `spec`; `UnknownShape` if there are several.
pub(super) fn zeros<T: Field>(spec: &AnySpec) -> Result<T> {
    build_from_spec(&spec.solved(Labels::None)?, &mut zero_leaf).map_err(|error| match error.kind() {
        // The spec leaves open a length, a key, a variant or a static.
        ErrorKind::Structure => error.with_kind(ErrorKind::UnknownShape),
        _ => error,
    })
}

/// What stacking no values of this spec gives.
pub(crate) fn empty_stack<T: Field>(element: &AnySpec) -> Result<T> {
    match zeros(&element.with_batch_axis(Some(0))?) {
        // Only its own code knows what a batch of a `custom_batch` type looks like.
        Err(error) if has_custom_batch(element) && error.kind() == ErrorKind::UnknownShape => {
            batch::slice(&batch::stack([&zeros::<T>(element)?])?, 0..0)
        }
        outcome => outcome,
    }
}

/// What concatenating no values of this spec gives.
pub(super) fn empty_concat<T: Field>(element: &AnySpec) -> Result<T> {
    zeros(&without_rows(&element.solved(Labels::None)?)?)
}

fn has_custom_batch(spec: &AnySpec) -> bool {
    spec.any_within(&|node| matches!(node, SpecNode::Record(record) if record.declaration.custom_batch))
}

fn without_rows(spec: &AnySpec) -> Result<AnySpec> {
    let emptied = |shape: &TensorShape| shape.without_names().unbatched()?.batched(Some(0));
    match &spec.0 {
        SpecNode::Leaf(layout, leaf) => {
            Ok(AnySpec(SpecNode::Leaf(*layout, TensorSpec::of(leaf.dtype, emptied(&leaf.shape)?))))
        }
        SpecNode::Shape(shape) => Ok(AnySpec(SpecNode::Shape(emptied(shape)?))),
        _ => spec.map_children(|_, child| without_rows(child)),
    }
}

fn zero_leaf(layout: Layout, spec: &TensorSpec) -> Result<OwnedLeaf> {
    let open = || Error::mismatch(ErrorKind::UnknownShape, "a known dtype and a full shape", spec);
    let dtype = spec.dtype.ok_or_else(open)?;
    let full = || spec.shape.as_fully_defined().ok_or_else(open);
    match layout {
        Layout::Dense | Layout::Ragged(Some(0)) => {
            let values = DynTensor::zeros(dtype, full()?)?;
            Ok(if layout == Layout::Dense { OwnedLeaf::Host(values) } else { OwnedLeaf::Parts(vec![values]) })
        }
        Layout::Sparse => {
            let sizes = full()?.iter().map(|&size| i64::try_from(size).map_err(|_| open()));
            let dense_shape = sizes.collect::<Result<Tensor<i64>>>()?;
            let indices = Tensor::<i64>::zeros([0, dense_shape.len()])?;
            Ok(OwnedLeaf::Parts(vec![indices.into(), DynTensor::zeros(dtype, [0])?, dense_shape.into()]))
        }
        // The lengths of rows are never known, unless there are no rows.
        Layout::Ragged(rank) => {
            let (rank, dims) = rank.zip(spec.shape.dims()).ok_or_else(open)?;
            let inner = dims.get(rank + 1..).filter(|_| dims[0] == Some(0)).ok_or_else(open)?;
            let dims: Vec<usize> =
                [Some(0)].iter().chain(inner).copied().collect::<Option<_>>().ok_or_else(open)?;
            let mut parts = vec![DynTensor::zeros(dtype, dims)?];
            parts.resize(rank + 1, Tensor::from([0i64]).into());
            Ok(OwnedLeaf::Parts(parts))
        }
    }
}
