//! Taking a part of a leaf, of any type.

use std::ops::Range;

use crate::base::error::Result;
use crate::field::{AnyLeaf, Field, LeafRef, OwnedLeaf, Rewrite, lost_step, rewrite};
use crate::tensor::{DimVec, axis_size, check_index};

/// The value with the part of each tensor that `operation` takes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn cut<T: Field, R: Rewrite>(
    value: &T,
    operation: &mut R,
    scope: R::Scope,
) -> Result<T> {
    rewrite([value.__erased()], operation, scope)
}

impl LeafRef<'_> {
    /// One position of `axis`, without that axis.
    pub(super) fn row(self, axis: usize, index: usize) -> Result<OwnedLeaf> {
        if axis > 0 {
            let dims = DimVec::remove(&self.dims(), axis);
            return self.slice(axis, index..index + 1)?.as_ref()?.reshape(&dims);
        }
        match self.host {
            Some(host) => host.index(index).map(OwnedLeaf::Host),
            None => self.any.row(index),
        }
    }

    pub(super) fn slice(self, axis: usize, range: Range<usize>) -> Result<OwnedLeaf> {
        match self.host {
            Some(host) => host.slice_axis(axis, range).map(OwnedLeaf::Host),
            None => self.any.sliced(axis, range),
        }
    }

    pub(super) fn gather(self, axis: usize, indices: &[usize]) -> Result<OwnedLeaf> {
        match self.host {
            Some(host) => host.gather_axis(axis, indices).map(OwnedLeaf::Host),
            None if axis == 0 => self.any.gathered(indices),
            None => gather_by_slices(self.any, axis, indices),
        }
    }

    pub(super) fn reshape(self, dims: &[usize]) -> Result<OwnedLeaf> {
        match self.host {
            Some(host) => host.reshape(dims).map(OwnedLeaf::Host),
            None => self.any.reshaped(dims),
        }
    }

    pub(super) fn swap_axes(self, first: usize, second: usize) -> Result<OwnedLeaf> {
        match self.host {
            Some(host) => host.swap_axes(first, second).map(OwnedLeaf::Host),
            None => self.any.swapped(first, second),
        }
    }

    /// The leaf after `take` has been applied to each of the axes; as it is, if there are none.
    pub(super) fn along_each<A>(
        self,
        axes: impl IntoIterator<Item = A>,
        take: impl Fn(LeafRef<'_>, A) -> Result<OwnedLeaf>,
    ) -> Result<OwnedLeaf> {
        let mut axes = axes.into_iter();
        let Some(first) = axes.next() else {
            return Ok(self.duplicate());
        };
        axes.try_fold(take(self, first)?, |leaf, axis| take(leaf.as_ref()?, axis))
    }
}

impl OwnedLeaf {
    /// Any leaf that an operation made, as opposed to the parts that a file gave.
    pub(super) fn as_ref(&self) -> Result<LeafRef<'_>> {
        match self {
            Self::Host(host) => Ok(LeafRef::dense(host)),
            Self::Boxed(any) => Ok(LeafRef {
                any: &**any,
                host: None,
            }),
            Self::Parts(_) => Err(lost_step()),
        }
    }
}

/// Joins leaves that operations made from others of one foreign or composite type.
pub(super) fn concat_owned(parts: &[OwnedLeaf], axis: usize) -> Result<OwnedLeaf> {
    let parts = parts
        .iter()
        .map(|part| Ok(part.as_ref()?.any))
        .collect::<Result<Vec<_>>>()?;
    parts
        .first()
        .ok_or_else(lost_step)?
        .concatenated(&parts, axis)
}

/// A leaf gathers on axis 0 only. On another, its own slices are joined, so that it stays on its device.
fn gather_by_slices(leaf: &dyn AnyLeaf, axis: usize, indices: &[usize]) -> Result<OwnedLeaf> {
    let size = axis_size(&leaf.extent(), axis)?;
    indices
        .iter()
        .try_for_each(|&index| check_index(index, size))?;
    if indices.is_empty() {
        return leaf.sliced(axis, 0..0);
    }
    let runs = indices.chunk_by(|&index, &next| index + 1 == next);
    let parts = runs.map(|run| leaf.sliced(axis, run[0]..run[0] + run.len()));
    concat_owned(&parts.collect::<Result<Vec<_>>>()?, axis)
}
