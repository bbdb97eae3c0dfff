//! The walk that takes one row, or some rows, of each part of a batch.

use std::any::Any;
use std::ops::Range;

use crate::base::error::Result;
use crate::field::{CustomBatcher, Field, Read, Rewrite, TypedLeaf, dim_map, rewrite};
use crate::spec::{DimCursor, TensorShape};
use crate::tensor::{check_index, check_indices, range_within, reserve};

/// The value with the part of each tensor that `operation` takes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn cut<T: Field>(
    value: &T,
    operation: &mut impl Rewrite<Scope = DimCursor<'static>>,
) -> Result<T> {
    rewrite([value.__erased()], operation, dim_map::<T>().root())
}

/// The leaf after `take` has been applied to each of the axes; as it is, if there are none.
#[inline]
pub(super) fn along_each<L: TypedLeaf, Axis>(
    leaf: &L,
    axes: impl IntoIterator<Item = Axis>,
    take: impl Fn(&L, Axis) -> Result<L>,
) -> Result<L> {
    let mut axes = axes.into_iter();
    let Some(first) = axes.next() else {
        return Ok(leaf.clone());
    };
    axes.try_fold(take(leaf, first)?, |leaf, axis| take(&leaf, axis))
}

/// Some positions of a dim, in the order that they are wanted.
pub(super) enum Picks<'a> {
    /// One position, and the result lacks the axis.
    One(usize),
    Range(Range<usize>),
    Indices(&'a [usize]),
}

impl Picks<'_> {
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = usize> {
        let count = match self {
            Self::One(_) => 1,
            Self::Range(range) => range.len(),
            Self::Indices(indices) => indices.len(),
        };
        (0..count).map(move |position| match self {
            Self::One(index) => *index,
            Self::Range(range) => range.start + position,
            Self::Indices(indices) => indices[position],
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take<L: TypedLeaf>(&self, leaf: &L, axis: usize) -> Result<L> {
        match self {
            Self::One(index) => leaf.indexed(axis, *index),
            Self::Range(range) => leaf.sliced(axis, range.clone()),
            Self::Indices(indices) => leaf.gathered(axis, indices),
        }
    }

    pub(super) fn of_shape(&self, shape: &TensorShape) -> Result<TensorShape> {
        match self {
            Self::One(_) => shape.unbatched(),
            _ => Ok(shape.with_first_size(Some(self.iter().len()))),
        }
    }

    pub(super) fn of_custom(
        &self,
        batcher: &CustomBatcher,
        batch: &dyn Any,
    ) -> Result<Box<dyn Any>> {
        if let Self::One(index) = *self {
            return (batcher.index)(batch, index);
        }
        let mut indices = reserve(self.iter().len())?;
        indices.extend(self.iter());
        (batcher.gather)(batch, &indices)
    }

    /// Fails unless a dim of this size has all the positions.
    pub(super) fn check(&self, size: usize) -> Result<()> {
        match self {
            Self::One(index) => check_index(*index, size),
            Self::Range(range) => range_within(range.clone(), size).map(drop),
            Self::Indices(indices) => check_indices(indices, size),
        }
    }

    /// The entries at these of `positions`. Under a `..` of several axes, each has more than one.
    pub(super) fn entries<T: Clone>(&self, entries: &[T], positions: usize) -> Result<Vec<T>> {
        let each = entries.len().checked_div(positions).unwrap_or(0);
        let mut picked = reserve(self.iter().len().saturating_mul(each))?;
        for position in self.iter().take_while(|_| each > 0) {
            picked.extend_from_slice(&entries[position * each..][..each]);
        }
        Ok(picked)
    }
}

/// Takes some rows of a batch of `rows`.
pub(super) struct TakeRows<'a> {
    pub(super) picks: Picks<'a>,
    pub(super) rows: usize,
}

impl Rewrite for TakeRows<'_> {
    type Scope = DimCursor<'static>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Scope, [input]: [&dyn Read; 1]) -> Result<L> {
        let leaf = input.downcast::<L>()?;
        let take = |leaf: &L, axis| self.picks.take(leaf, axis);
        match self.picks {
            _ if at.has_rows_in_front() => self.picks.take(leaf, 0),
            Picks::One(_) => along_each(leaf, at.stack_axis()?, take),
            _ => match at.plain_row_axis(leaf.extent().len()) {
                Some(axis) => self.picks.take(leaf, axis),
                None => along_each(leaf, at.row_axes(leaf.extent().len())?, take),
            },
        }
    }

    fn shape(&mut self, at: &Self::Scope, shape: &TensorShape) -> Result<TensorShape> {
        match at.is_whole() {
            true => Ok(shape.clone()),
            false => self.picks.of_shape(shape),
        }
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        batch: &dyn Read,
    ) -> Result<Option<Box<dyn Any>>> {
        let take = || self.picks.of_custom(batcher, batch);
        (!at.is_whole()).then(take).transpose()
    }

    #[inline]
    fn entries<T: Field>(&mut self, at: &Self::Scope, input: &dyn Read) -> Result<Option<Vec<T>>> {
        let take = || self.picks.entries(input.downcast::<Vec<T>>()?, self.rows);
        at.has_entries().then(take).transpose()
    }
}
