//! Batches out of shuffled buffers. A batch's rows are copied into one record batch, which is then
//! decoded.

use super::buffers::{Pick, ShuffledBuffers};
use super::forms::ChunkForms;
use crate::base::error::{Error, Result};
use crate::batch;
use crate::field::Field;
use crate::formats::arrow::decode::{Decoder, RowFault};

pub(crate) struct ShuffledBatches<'a> {
    decoder: Decoder,
    buffers: ShuffledBuffers<'a>,
    batch_size: usize,
    chunks: ChunkForms,
    picks: Vec<Pick>,
    /// How many of the picks have been given.
    given: usize,
}

impl<'a> ShuffledBatches<'a> {
    pub(crate) fn new(decoder: Decoder, buffers: ShuffledBuffers<'a>, batch_size: usize) -> Self {
        Self {
            decoder,
            buffers,
            batch_size,
            chunks: ChunkForms::default(),
            picks: Vec::new(),
            given: 0,
        }
    }

    pub(crate) fn next<T: Field>(&mut self) -> Result<Option<T>> {
        if self.given == self.picks.len() {
            // The last buffer is freed before the next is filled.
            (self.chunks, self.picks, self.given) = Default::default();
            let buffer = self.buffers.next()?;
            if buffer.picks.is_empty() {
                return Ok(None);
            }
            self.chunks = ChunkForms::new(buffer.chunks);
            self.picks = buffer.picks;
        }
        let rest = &self.picks[self.given..];
        let picks = &rest[..self.batch_size.min(rest.len())];
        self.given += picks.len();
        let form = self.chunks.form(picks[0]);
        if picks.iter().all(|&pick| self.chunks.form(pick) == form) {
            self.of_one_form(picks).map(Some)
        } else {
            self.of_several_forms(picks).map(Some)
        }
    }

    fn of_one_form<T: Field>(&self, picks: &[Pick]) -> Result<T> {
        let table = self.chunks.table(picks).map_err(RowFault::from);
        table
            .and_then(|table| self.decoder.collate(&table))
            .map_err(|fault| self.located(fault, picks))
    }

    /// Makes a batch of each form's rows, joins those, and puts the rows back in the order of
    /// `picks`.
    fn of_several_forms<T: Field>(&self, picks: &[Pick]) -> Result<T> {
        let mut positions = Vec::from_iter(0..picks.len());
        positions.sort_by_key(|&position| self.chunks.form(picks[position]));
        let sorted = Vec::from_iter(positions.iter().map(|&position| picks[position]));
        let groups =
            Vec::from_iter(sorted.chunk_by(|&a, &b| self.chunks.form(a) == self.chunks.form(b)));
        let parts = groups
            .iter()
            .map(|group| self.of_one_form(group))
            .collect::<Result<Vec<T>>>()?;

        let joined = batch::concat(&parts).map_err(|error| {
            let clash = parts
                .iter()
                .position(|part| batch::concat([&parts[0], part]).is_err());
            match clash {
                Some(group) => self.located(RowFault::of_row(error, 0), groups[group]),
                None => self.located(error.into(), picks),
            }
        })?;
        // Statics alone have no rows to put in order.
        if batch::len(&joined).is_err() {
            return Ok(joined);
        }
        let mut indices = vec![0; picks.len()];
        for (index, &position) in positions.iter().enumerate() {
            indices[position] = index;
        }
        batch::gather(&joined, &indices).map_err(|error| self.located(error.into(), picks))
    }

    #[cold]
    fn located(&self, fault: RowFault, picks: &[Pick]) -> Error {
        let pick = picks[fault.row.unwrap_or(0)];
        let error = match fault.row {
            Some(_) => fault.error,
            None => fault.error.context("the shuffled batch that has this row"),
        };
        self.chunks.origin(pick).in_row(error, pick.row)
    }
}
