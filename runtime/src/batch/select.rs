//! Taking rows of a batch.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::{Range, RangeBounds};

use super::picks::{Picks, TakeRows, cut};
use super::rows::len;
use crate::base::error::{Error, Result, bail};
use crate::field::Field;

use crate::tensor::range_within;

/// One item of a batch. Our own tensors share their memory with the batch.
///
/// # Errors
///
/// If the value is not a batch, the index is out of range, or the item fails its type's checks.
pub fn index<T: Field>(batch: &T, index: usize) -> Result<T> {
    take_checked(batch, Picks::One(index))
}

/// A range of rows, as a batch. Our own tensors share their memory with the batch.
///
/// # Errors
///
/// If the value is not a batch, the range is out of bounds, or the result fails its type's checks.
pub fn slice<T: Field>(batch: &T, rows: impl RangeBounds<usize>) -> Result<T> {
    let count = len(batch)?;
    take(batch, Picks::Range(range_within(rows, count)?), count)
}

/// The rows at `indices`, in that order and with any repeats, as a batch.
///
/// # Errors
///
/// If the value is not a batch, an index is out of range, or the result fails its type's checks.
pub fn gather<T: Field>(batch: &T, indices: &[usize]) -> Result<T> {
    take_checked(batch, Picks::Indices(indices))
}

/// The rows whose entry of `mask` is true, as a batch.
///
/// ```
/// use extype::{Tensor, batch};
///
/// assert_eq!(batch::filter(&Tensor::from([7, 8, 9]), &[true, false, true])?, Tensor::from([7, 9]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the value is not a batch with a row for each entry, or the result fails its type's checks.
pub fn filter<T: Field>(batch: &T, mask: &[bool]) -> Result<T> {
    let rows = len(batch)?;
    if rows != mask.len() {
        bail!(
            Shape,
            "expected a mask of {rows} entries, one for each row, found {}",
            mask.len()
        );
    }
    let mut kept = Vec::with_capacity(rows);
    kept.extend((0..rows).filter(|&row| mask[row]));
    take(batch, Picks::Indices(&kept), rows)
}

#[inline]
fn take_checked<T: Field>(batch: &T, picks: Picks<'_>) -> Result<T> {
    let rows = len(batch)?;
    picks.check(rows)?;
    take(batch, picks, rows)
}

/// Some rows of a batch that is known to have `rows`.
#[inline]
fn take<T: Field>(batch: &T, picks: Picks<'_>, rows: usize) -> Result<T> {
    cut(batch, &mut TakeRows { picks, rows })
}

/// Consecutive batches of the given lengths. It undoes [`concat`](super::concat).
///
/// # Errors
///
/// If the value is not a batch, or the lengths do not add up to its rows.
pub fn split<T: Field>(batch: &T, lengths: &[usize]) -> Result<Vec<T>> {
    let rows = len(batch)?;
    let total: u128 = lengths.iter().map(|&length| length as u128).sum();
    if total != rows as u128 {
        bail!(
            Invalid,
            "expected lengths that add up to the {rows} rows, found a total of {total}"
        );
    }
    let mut start = 0;
    let parts = lengths.iter().enumerate().map(|(position, length)| {
        let range = start..start + length;
        start = range.end;
        take(batch, Picks::Range(range), rows)
            .map_err(|error| error.context(format_args!("item {position}")))
    });
    parts.collect()
}

/// The items of a batch, each made when it is asked for and without a copy. It undoes
/// [`stack`](super::stack).
///
/// If the value is not a batch, the iterator gives that error and ends.
pub fn unstack<T: Field>(batch: &T) -> Unstack<'_, T> {
    match len(batch) {
        Ok(rows) => Unstack {
            batch,
            rows: 0..rows,
            count: rows,
            error: None,
        },
        Err(error) => Unstack {
            batch,
            rows: 0..1,
            count: 0,
            error: Some(error),
        },
    }
}

/// The iterator of [`unstack`].
#[must_use = "iterators are lazy"]
pub struct Unstack<'a, T> {
    batch: &'a T,
    /// Those that are left, of `count`.
    rows: Range<usize>,
    count: usize,
    error: Option<Error>,
}

impl<T: Field> Unstack<'_, T> {
    #[inline]
    fn item(&mut self, index: usize) -> Result<T> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        // `map_err` would move the whole item once more.
        let mut item = take(self.batch, Picks::One(index), self.count);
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
        f.debug_struct("Unstack")
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}
