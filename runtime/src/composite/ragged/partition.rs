//! Row splits: checking them, and making them from the other ways to describe rows.

use std::ops::Range;

use crate::base::error::{Result, bail};
use crate::composite::values::checked_total;
use crate::tensor::{Tensor, reserve};

#[inline]
pub(super) fn lengths(splits: &[i64]) -> impl ExactSizeIterator<Item = i64> + Clone {
    splits.windows(2).map(|pair| pair[1] - pair[0])
}

/// What `rows` cover, one level down.
#[inline]
pub(super) fn span(splits: &[i64], rows: Range<usize>) -> Range<usize> {
    splits[rows.start] as usize..splits[rows.end] as usize
}

/// The splits of `rows` alone, from 0.
pub(super) fn window(splits: &Tensor<i64>, rows: Range<usize>) -> Result<Tensor<i64>> {
    match &splits.as_slice()[rows.start..=rows.end] {
        [0, ..] => splits.slice(rows.start..rows.end + 1),
        part => Ok(part.iter().map(|split| split - part[0]).collect()),
    }
}

/// The splits of `nrows` rows with these lengths.
pub(super) fn accumulate(
    nrows: usize,
    lengths: impl Iterator<Item = usize>,
) -> Result<Tensor<i64>> {
    let mut splits = reserve(nrows.saturating_add(1))?;
    let mut total = 0;
    splits.push(0);
    for length in lengths {
        total = checked_total(total, length)?;
        splits.push(total as i64);
    }
    Ok(splits.into())
}

fn check_rising(name: &str, numbers: &[i64]) -> Result<()> {
    let Some(at) = (1..numbers.len()).find(|&at| numbers[at] < numbers[at - 1]) else {
        return Ok(());
    };
    let before = numbers[at - 1];
    let found = numbers[at];
    bail!(
        Invalid,
        "expected {name} that never fall, found {found} after {before} at position {at}"
    )
}

pub(super) fn check_splits(splits: &[i64], count: usize) -> Result<()> {
    let (Some(&first), Some(&last)) = (splits.first(), splits.last()) else {
        bail!(Invalid, "expected at least one row split, found none");
    };
    if first != 0 {
        bail!(
            Invalid,
            "expected row splits that start at 0, found {first}"
        );
    }
    check_rising("row splits", splits)?;
    if usize::try_from(last) != Ok(count) {
        bail!(
            Invalid,
            "expected row splits that end at {count}, the number of values, found {last}"
        );
    }
    Ok(())
}

pub(super) fn from_lengths(lengths: &[i64], count: usize) -> Result<Tensor<i64>> {
    if let Some(row) = lengths.iter().position(|&length| length < 0) {
        bail!(
            Invalid,
            "expected a length of at least 0 for row {row}, found {}",
            lengths[row]
        );
    }
    let total: u128 = lengths.iter().map(|&length| length as u128).sum();
    if total != count as u128 {
        bail!(
            Invalid,
            "expected row lengths that add up to {count}, the number of values, found {total}"
        );
    }
    accumulate(lengths.len(), lengths.iter().map(|&length| length as usize))
}

pub(super) fn from_row_ids(ids: &[i64], nrows: Option<usize>, count: usize) -> Result<Tensor<i64>> {
    if ids.len() != count {
        bail!(
            Invalid,
            "expected {count} row ids, one for each value, found {}",
            ids.len()
        );
    }
    if let Some(first) = ids.first().filter(|&&first| first < 0) {
        bail!(Invalid, "expected row ids of at least 0, found {first}");
    }
    check_rising("row ids", ids)?;
    let needed = ids.last().map_or(0, |&last| {
        usize::try_from(last as u64 + 1).unwrap_or(usize::MAX)
    });
    let nrows = nrows.unwrap_or(needed);
    if nrows < needed {
        bail!(
            Invalid,
            "expected row ids below {nrows}, the number of rows, found {}",
            needed - 1
        );
    }
    let mut splits = reserve(nrows.saturating_add(1))?;
    for (position, &id) in (0..).zip(ids) {
        splits.resize(id as usize + 1, position);
    }
    splits.resize(nrows + 1, count as i64);
    Ok(splits.into())
}
