//! Leaves under their own types: what a walk that builds a value does to each tensor.

use std::ops::Range;

use super::erased::{AnyLeaf, LeafRef, OwnedLeaf, not_dense};
use super::info::LeafInfo;
use crate::base::error::Result;
use crate::tensor::{DimVec, DynTensor, Pool, Widths};

/// A dense, ragged or sparse leaf. Each function checks its arguments, but for two things: there is
/// at least one item, and `reshaped` gets dims that hold as many elements.
#[doc(hidden)]
pub trait TypedLeaf: AnyLeaf + Clone {
    fn info() -> LeafInfo;

    fn as_leaf(&self) -> LeafRef<'_>;

    fn from_owned(leaf: OwnedLeaf) -> Result<Self>;

    /// Joins the items along a new axis, which has `axis` others before it.
    fn stacked(items: &[&Self], axis: usize, pool: Option<&mut Pool>) -> Result<Self>;

    fn concatenated(items: &[&Self], axis: usize) -> Result<Self>;

    fn sliced(&self, axis: usize, range: Range<usize>) -> Result<Self>;

    /// One position of `axis`, without that axis.
    fn indexed(&self, axis: usize, index: usize) -> Result<Self>;

    fn gathered(&self, axis: usize, indices: &[usize]) -> Result<Self>;

    fn reshaped(&self, _dims: &[usize]) -> Result<Self> {
        Err(not_dense())
    }

    fn swapped(&self, _first: usize, _second: usize) -> Result<Self> {
        Err(not_dense())
    }

    fn padded(&self, _widths: &[Widths], _fill: &DynTensor) -> Result<Self> {
        Err(not_dense())
    }
}

/// A gather for a leaf that has none on this axis. It stays on its device. The indices are in range.
pub(crate) fn gather_by_slices<L>(
    indices: &[usize],
    slice: impl Fn(Range<usize>) -> Result<L>,
    concat: impl FnOnce(&[&L]) -> Result<L>,
) -> Result<L> {
    if indices.is_empty() {
        return slice(0..0);
    }
    let runs = indices.chunk_by(|&index, &next| index + 1 == next);
    let parts = runs.map(|run| slice(run[0]..run[0] + run.len()));
    concat(&Vec::from_iter(&parts.collect::<Result<Vec<_>>>()?))
}

/// [`TypedLeaf::indexed`] for a leaf that has no way of its own on this axis.
pub(crate) fn index_by_slice<L: TypedLeaf>(leaf: &L, axis: usize, index: usize) -> Result<L> {
    let slice = leaf.sliced(axis, index..index.saturating_add(1))?;
    slice.reshaped(&DimVec::remove(&leaf.extent(), axis))
}
