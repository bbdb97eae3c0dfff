//! The walk that takes one row, or some rows, of each part of a batch.

use std::any::Any;
use std::ops::Range;

use crate::base::error::Result;
use crate::field::{CustomBatcher, Leaf, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite, from_host};
use crate::spec::{DimCursor, TensorShape};
use crate::tensor::reserve;

/// Some positions of a dim, in the order that they are wanted.
pub(super) enum Picks<'a> {
    /// One position, and the result lacks the axis.
    One(usize),
    Range(Range<usize>),
    Indices(&'a [usize]),
}

impl Picks<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Range(range) => range.len(),
            Self::Indices(indices) => indices.len(),
        }
    }

    pub(super) fn get(&self, position: usize) -> usize {
        match self {
            Self::One(index) => *index,
            Self::Range(range) => range.start + position,
            Self::Indices(indices) => indices[position],
        }
    }

    pub(super) fn take(&self, leaf: LeafRef<'_>, axis: usize) -> Result<OwnedLeaf> {
        match self {
            Self::One(index) => leaf.row(axis, *index),
            Self::Range(range) => leaf.slice(axis, range.clone()),
            Self::Indices(indices) => leaf.gather(axis, indices),
        }
    }
}

/// Some rows of a batch of `rows`.
pub(super) struct Rows<'a> {
    pub(super) picks: Picks<'a>,
    pub(super) rows: usize,
}

impl Rows<'_> {
    /// More than one, under a `..` of several axes.
    fn entries_per_row(&self, count: usize) -> usize {
        count.checked_div(self.rows).unwrap_or(0)
    }
}

impl Rewrite for Rows<'_> {
    type Scope = DimCursor<'static>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<L: Leaf>(&mut self, at: &Self::Scope, [input]: [&dyn Read; 1]) -> Result<L> {
        let leaf = input.downcast::<L>()?;
        // Not `host.index`: taking the row out of a `Result` would move it once more.
        if let (Some(host), &Picks::One(index)) = (leaf.__erased().__host(), &self.picks)
            && at.has_rows_in_front()
            && let Some(row) = host.row(index)
        {
            return from_host(row);
        }
        self.leaf(at, [LeafRef::dense(leaf)], LeafInfo::dense::<L>())?
            .into_leaf()
    }

    #[inline(never)]
    fn leaf(
        &mut self,
        at: &Self::Scope,
        [leaf]: [LeafRef<'_>; 1],
        _: LeafInfo,
    ) -> Result<OwnedLeaf> {
        let take = |leaf: LeafRef<'_>, axis| self.picks.take(leaf, axis);
        match self.picks {
            Picks::One(_) => leaf.along_each(at.stack_axis()?, take),
            _ => leaf.along_each(at.row_axes(leaf.dims().len())?, take),
        }
    }

    fn shape(&mut self, at: &Self::Scope, shape: &TensorShape) -> Result<TensorShape> {
        match self.picks {
            _ if at.is_whole() => Ok(shape.clone()),
            Picks::One(_) => shape.unbatched(),
            _ => Ok(shape.with_first_size(Some(self.picks.len()))),
        }
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        batch: &dyn Read,
    ) -> Result<Option<Box<dyn Any>>> {
        match &self.picks {
            _ if at.is_whole() => Ok(None),
            Picks::One(index) => (batcher.index)(batch, *index).map(Some),
            Picks::Indices(indices) => (batcher.gather)(batch, indices).map(Some),
            Picks::Range(rows) => {
                let mut indices = reserve(rows.len())?;
                indices.extend(rows.clone());
                (batcher.gather)(batch, &indices).map(Some)
            }
        }
    }

    #[inline]
    fn item_count(&self, at: &Self::Scope, count: usize) -> Result<usize> {
        if !at.has_entries() {
            return Ok(count);
        }
        Ok(self.entries_per_row(count).saturating_mul(self.picks.len()))
    }

    #[inline]
    fn item_position(&self, at: &Self::Scope, items: &dyn Read, index: usize) -> usize {
        if !at.has_entries() {
            return index;
        }
        let per_row = self.entries_per_row(items.__node().length().unwrap_or(0));
        self.picks.get(index / per_row) * per_row + index % per_row
    }
}
