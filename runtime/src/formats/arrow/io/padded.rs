//! A data set as padded batches.

use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::rows::RowCursor;
use super::shuffle::Pick;
use crate::base::error::Result;
use crate::batch::{Padder, Padding};
use crate::field::Field;
use crate::formats::arrow::decode::ColumnPadder;

/// The padded batches of a data set, from [`Reader::padded`](super::Reader::padded).
///
/// Each row is held to the type's checks, though its tensors are copied straight from their columns. A
/// value is built for each row, which is slower, if the rows have one of these:
///
/// - a `validate` function, a `values` bound that is a dim, or a size or bound in braces that makes a
///   call;
/// - a `Vec`, a map, an enum, a `TensorShape`, a `custom_batch` type, or a `default` in place of a
///   column;
/// - a tensor that is ragged, sparse or `shared`, or whose rows are not axis 0.
#[must_use]
pub struct DataSetPaddedBatches<'a, T> {
    rows: RowCursor<'a>,
    batch_size: usize,
    padder: Padder,
    columns: ColumnPadder,
    made: usize,
    values: PhantomData<fn() -> T>,
}

impl<'a, T: Field> DataSetPaddedBatches<'a, T> {
    pub(super) fn new(rows: RowCursor<'a>, batch_size: usize, padder: Padder) -> Self {
        Self {
            rows,
            batch_size,
            padder,
            columns: ColumnPadder::default(),
            made: 0,
            values: PhantomData,
        }
    }

    fn values(&self, picks: &[Pick]) -> Result<Vec<T>> {
        picks.iter().map(|&pick| self.rows.value(pick)).collect()
    }

    fn pad(&mut self, picks: &[Pick], number: usize) -> Result<(T, Padding)> {
        let rows = Vec::from_iter(picks.iter().map(|&pick| (self.rows.table(pick), pick.row)));
        if let Some(padded) = self.columns.pad(&self.rows.decoder, &self.padder, &rows) {
            return Ok(padded);
        }
        let padded = self.padder.stack(&self.values(picks)?);
        padded.map_err(|error| error.context(format_args!("batch {number}")))
    }
}

impl<T: Field> Iterator for DataSetPaddedBatches<'_, T> {
    type Item = Result<(T, Padding)>;

    fn next(&mut self) -> Option<Self::Item> {
        let number = self.made;
        self.made = number.saturating_add(1);
        let (mut picks, mut failure) = (Vec::new(), None);
        for _ in 0..self.batch_size {
            match self.rows.next(&mut picks) {
                Ok(Some(pick)) => picks.push(pick),
                Ok(None) => break,
                // It takes the place of a row, and a bad row before it is reported first.
                Err(error) => {
                    failure.get_or_insert_with(|| self.values(&picks).err().unwrap_or(error));
                }
            }
        }
        match failure {
            Some(error) => Some(Err(error)),
            None => (!picks.is_empty()).then(|| self.pad(&picks, number)),
        }
    }
}

impl<T: Field> FusedIterator for DataSetPaddedBatches<'_, T> {}
