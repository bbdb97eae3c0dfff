//! Values from a spec alone: what an unwritten slot reads as, and a batch of no rows.

use crate::base::error::{Error, ErrorKind, Result};
use crate::batch;
use crate::field::{Field, dim_map};
use crate::spec::{AnySpec, Labels, Layout, SpecNode, TensorSpec};
use crate::tensor::{DynTensor, Tensor};
use crate::tree::{LeafSupply, build_from_spec};

/// The one value of zeros that fits `spec`; `UnknownShape` if there are several.
pub(super) fn zeros<T: Field>(spec: &AnySpec) -> Result<T> {
    build_from_spec(&spec.solved(Labels::None)?, &mut Zeros).map_err(|error| match error.kind() {
        // The spec leaves open a length, a key, a variant or a static.
        ErrorKind::Structure => error.with_kind(ErrorKind::UnknownShape),
        _ => error,
    })
}

/// What stacking no values of this spec gives.
pub(crate) fn empty_stack<T: Field>(element: &AnySpec) -> Result<T> {
    match zeros(&element.with_batch_axis(Some(0), dim_map::<T>().root())?) {
        // Only its own code knows what a batch of a `custom_batch` type looks like.
        Err(error) if has_custom_batch(element) && error.kind() == ErrorKind::UnknownShape => {
            batch::slice(&batch::stack([&zeros::<T>(element)?])?, 0..0)
        }
        outcome => outcome,
    }
}

/// What concatenating no values of this spec gives.
pub(super) fn empty_concat<T: Field>(element: &AnySpec) -> Result<T> {
    zeros(&element.without_rows(dim_map::<T>().root())?)
}

fn has_custom_batch(spec: &AnySpec) -> bool {
    spec.any_within(
        &|node| matches!(node, SpecNode::Record(record) if record.declaration.custom_batch),
    )
}

struct Zeros;

impl LeafSupply for Zeros {
    fn dense(&mut self, spec: &TensorSpec) -> Result<DynTensor> {
        let dtype = spec.dtype.ok_or_else(|| open(spec))?;
        DynTensor::zeros(
            dtype,
            spec.shape.as_fully_defined().ok_or_else(|| open(spec))?,
        )
    }

    fn parts(&mut self, layout: Layout, spec: &TensorSpec) -> Result<Vec<DynTensor>> {
        match layout {
            Layout::Dense | Layout::Ragged(Some(0)) => Ok(vec![self.dense(spec)?]),
            Layout::Sparse => empty_sparse(spec),
            Layout::Ragged(rank) => empty_ragged(rank.ok_or_else(|| open(spec))?, spec),
        }
    }
}

fn open(spec: &TensorSpec) -> Error {
    Error::mismatch(
        ErrorKind::UnknownShape,
        "a known dtype and a full shape",
        spec,
    )
}

fn empty_sparse(spec: &TensorSpec) -> Result<Vec<DynTensor>> {
    let (dtype, dims) = spec
        .dtype
        .zip(spec.shape.as_fully_defined())
        .ok_or_else(|| open(spec))?;
    let sizes = dims
        .iter()
        .map(|&size| i64::try_from(size).map_err(|_| open(spec)));
    let dense_shape = sizes.collect::<Result<Tensor<i64>>>()?;
    let indices = Tensor::<i64>::zeros([0, dense_shape.len()])?;
    Ok(vec![
        indices.into(),
        DynTensor::zeros(dtype, [0])?,
        dense_shape.into(),
    ])
}

/// The lengths of rows are never known, unless there are no rows.
fn empty_ragged(ragged_rank: usize, spec: &TensorSpec) -> Result<Vec<DynTensor>> {
    let (dtype, dims) = spec
        .dtype
        .zip(spec.shape.dims())
        .ok_or_else(|| open(spec))?;
    let inner = dims
        .get(ragged_rank + 1..)
        .filter(|_| dims[0] == Some(0))
        .ok_or_else(|| open(spec))?;
    let values: Option<Vec<usize>> = [Some(0)].iter().chain(inner).copied().collect();
    let mut parts = vec![DynTensor::zeros(dtype, values.ok_or_else(|| open(spec))?)?];
    parts.resize(ragged_rank + 1, Tensor::from([0i64]).into());
    Ok(parts)
}
