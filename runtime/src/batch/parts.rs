//! Taking a part of a leaf, of any type.

use std::ops::Range;

use crate::error::Result;
use crate::field::{Field, LeafRef, OwnedLeaf, Rewrite, lost_step, rewrite};

/// The value with the part of each tensor that `operation` takes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn cut<T: Field, R: Rewrite>(value: &T, operation: &mut R, scope: R::Scope) -> Result<T> {
    rewrite([value.__erased()], operation, scope)
}

impl LeafRef<'_> {
    #[inline(always)]
    pub(super) fn row(self, index: usize) -> Result<OwnedLeaf> {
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
}

impl OwnedLeaf {
    /// A range along each of several axes.
    pub(super) fn slice_each(self, ranges: impl IntoIterator<Item = (usize, Range<usize>)>) -> Result<Self> {
        ranges.into_iter().try_fold(self, |leaf, (axis, range)| match leaf {
            Self::Host(host) => host.slice_axis(axis, range).map(Self::Host),
            Self::Boxed(any) => any.sliced(axis, range),
            Self::Parts(_) => Err(lost_step()),
        })
    }
}
