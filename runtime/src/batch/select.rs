//! Taking rows of a batch.

use std::any::Any;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::{Range, RangeBounds};

use super::RowUse;
use super::parts::cut;
use crate::error::{Error, Result, bail};
use crate::field::{AnyLeaf, Leaf, LeafInfo, Rewrite, from_host};
use crate::field::{CustomBatcher, Field, LeafRef, OwnedLeaf, Read};
use crate::spec::TensorShape;
use crate::tensor::{check_index, range_within, reserve};

/// One item of a batch. Our own tensors share their memory with the batch.
///
/// # Errors
///
/// If the value is not a batch, the index is out of range, or the item fails its type's checks.
pub fn index<T: Field>(batch: &T, index: usize) -> Result<T> {
    check_index(index, RowUse::Slice.len(batch.__node())?)?;
    cut(batch, &mut Row(index), ())
}

/// A range of rows, as a batch. Our own tensors share their memory with the batch.
///
/// # Errors
///
/// If the value is not a batch, the range is out of bounds, or the result fails its type's checks.
pub fn slice<T: Field>(batch: &T, rows: impl RangeBounds<usize>) -> Result<T> {
    let rows = range_within(rows, RowUse::Slice.len(batch.__node())?)?;
    cut(batch, &mut Rows::Range(rows), ())
}

/// The rows at `indices`, in that order and with any repeats, as a batch.
///
/// # Errors
///
/// If the value is not a batch, an index is out of range, or the result fails its type's checks.
pub fn gather<T: Field>(batch: &T, indices: &[usize]) -> Result<T> {
    let rows = RowUse::Gather.len(batch.__node())?;
    for (position, &index) in indices.iter().enumerate() {
        check_index(index, rows).map_err(|error| error.context(format_args!("item {position}")))?;
    }
    cut(batch, &mut Rows::Indices(indices), ())
}

/// Consecutive batches of the given lengths. It undoes [`concat`](super::concat).
///
/// # Errors
///
/// If the value is not a batch, or the lengths do not add up to its rows.
pub fn split<T: Field>(batch: &T, lengths: &[usize]) -> Result<Vec<T>> {
    let rows = RowUse::Slice.len(batch.__node())?;
    let total: u128 = lengths.iter().map(|&length| length as u128).sum();
    if total != rows as u128 {
        bail!(Invalid, "expected lengths that add up to the {rows} rows, found a total of {total}");
    }
    let mut start = 0;
    let parts = lengths.iter().enumerate().map(|(position, length)| {
        let rows = start..start + length;
        start = rows.end;
        cut(batch, &mut Rows::Range(rows), ()).map_err(|error| error.context(format_args!("item {position}")))
    });
    parts.collect()
}

/// The items of a batch, each made when it is asked for and without a copy. It undoes
/// [`stack`](super::stack).
///
/// If the value is not a batch, the iterator gives that error and ends.
pub fn unstack<T: Field>(batch: &T) -> Unstack<'_, T> {
    match RowUse::Slice.len(batch.__node()) {
        Ok(rows) => Unstack { batch, rows: 0..rows, error: None },
        Err(error) => Unstack { batch, rows: 0..1, error: Some(error) },
    }
}

/// The iterator of [`unstack`].
#[must_use = "iterators are lazy"]
pub struct Unstack<'a, T> {
    batch: &'a T,
    rows: Range<usize>,
    error: Option<Error>,
}

impl<T: Field> Unstack<'_, T> {
    #[inline]
    fn item(&mut self, index: usize) -> Result<T> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        // `map_err` would move the whole item once more.
        let mut item = cut(self.batch, &mut Row(index), ());
        if let Err(error) = &mut item {
            error.add_context(format_args!("item {index}"));
        }
        item
    }
}

impl<T: Field> Iterator for Unstack<'_, T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        self.rows.next().map(|index| self.item(index))
    }

    fn nth(&mut self, skipped: usize) -> Option<Result<T>> {
        let skipped = if self.error.is_some() { 0 } else { skipped };
        self.rows.nth(skipped).map(|index| self.item(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }

    // The provided methods would build every row, and rows without elements may be countless.
    fn count(self) -> usize {
        self.rows.len()
    }

    fn last(mut self) -> Option<Result<T>> {
        self.next_back()
    }
}

impl<T: Field> DoubleEndedIterator for Unstack<'_, T> {
    fn next_back(&mut self) -> Option<Result<T>> {
        self.rows.next_back().map(|index| self.item(index))
    }

    fn nth_back(&mut self, skipped: usize) -> Option<Result<T>> {
        let skipped = if self.error.is_some() { 0 } else { skipped };
        self.rows.nth_back(skipped).map(|index| self.item(index))
    }
}

impl<T: Field> ExactSizeIterator for Unstack<'_, T> {}
impl<T: Field> FusedIterator for Unstack<'_, T> {}

impl<T> fmt::Debug for Unstack<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unstack").field("rows", &self.rows).finish_non_exhaustive()
    }
}

pub(super) struct Row(pub(super) usize);

impl Rewrite for Row {
    type Scope = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<L: Leaf>(&mut self, (): &(), [input]: [&dyn Read; 1]) -> Result<L> {
        let leaf = input.downcast::<L>()?;
        match leaf.__erased().__host() {
            Some(host) => from_host(host.index(self.0)?),
            None => leaf.row(self.0)?.into_leaf(),
        }
    }

    fn leaf(&mut self, (): &(), [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        leaf.row(self.0)
    }

    fn shape(&mut self, shape: &TensorShape) -> Result<TensorShape> {
        shape.unbatched()
    }

    fn custom(&mut self, batcher: &CustomBatcher, batch: &dyn Read) -> Result<Option<Box<dyn Any>>> {
        (batcher.index)(batch, self.0).map(Some)
    }
}

enum Rows<'a> {
    Range(Range<usize>),
    Indices(&'a [usize]),
}

impl Rewrite for Rows<'_> {
    type Scope = ();

    fn leaf(&mut self, (): &(), [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        match (&*self, leaf.host) {
            (Self::Range(rows), _) => leaf.slice(0, rows.clone()),
            (Self::Indices(indices), Some(host)) => host.gather(indices).map(OwnedLeaf::Host),
            (Self::Indices(indices), None) => leaf.any.gathered(indices),
        }
    }

    fn shape(&mut self, shape: &TensorShape) -> Result<TensorShape> {
        Ok(shape.with_first_size(Some(match self {
            Self::Range(rows) => rows.len(),
            Self::Indices(indices) => indices.len(),
        })))
    }

    fn custom(&mut self, batcher: &CustomBatcher, batch: &dyn Read) -> Result<Option<Box<dyn Any>>> {
        match self {
            Self::Indices(indices) => (batcher.gather)(batch, indices).map(Some),
            Self::Range(rows) => {
                let mut indices = reserve(rows.len())?;
                indices.extend(rows.clone());
                (batcher.gather)(batch, &indices).map(Some)
            }
        }
    }
}
