//! The `permutation` of Arrow's tensor types.

use crate::base::dtype::{Element, with_element};
use crate::base::error::Result;
use crate::tensor::{DimVec, DynTensor, reserve};

/// `stored` with its last axes in their logical order.
pub(super) fn permuted(stored: DynTensor, permutation: Option<&[usize]>) -> Result<DynTensor> {
    let Some(permutation) = permutation else {
        return Ok(stored);
    };
    let (from, rank) = (stored.dims(), stored.dims().len());
    let outer = rank - permutation.len();
    let source = |axis: usize| {
        axis.checked_sub(outer)
            .map_or(axis, |own| outer + permutation[own])
    };
    let dims = DimVec::from_fn(rank, |axis| from[source(axis)]);
    let strides = DimVec::from_fn(rank, |axis| from[source(axis) + 1..].iter().product());
    with_element!(stored.dtype(), T => transpose::<T>(stored.as_slice()?, &dims, &strides))
}

fn transpose<T: Element>(from: &[T], dims: &[usize], strides: &[usize]) -> Result<DynTensor> {
    let (mut to, mut position, mut at) = (reserve(from.len())?, vec![0; dims.len()], 0);
    while to.len() < from.len() {
        to.push(from[at].clone());
        for axis in (0..dims.len()).rev() {
            position[axis] += 1;
            at += strides[axis];
            if position[axis] < dims[axis] {
                break;
            }
            at -= std::mem::take(&mut position[axis]) * strides[axis];
        }
    }
    DynTensor::flat(to).with_dims(dims)
}
