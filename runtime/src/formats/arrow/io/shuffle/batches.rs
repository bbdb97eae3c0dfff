//! Batches out of shuffled buffers. A batch's rows are copied into one record batch, which is then decoded.

use super::forms::Forms;
use super::{Buffers, Pick, Shuffle};
use crate::base::error::{Error, Result};
use crate::batch;
use crate::field::Field;
use crate::formats::arrow::decode::{Decoder, Fault};
use crate::formats::arrow::io::input::Input;

pub(in crate::formats::arrow::io) struct ShuffledBatches<'a> {
    decoder: Decoder,
    buffers: Buffers<'a>,
    batch_size: usize,
    chunks: Forms,
    picks: Vec<Pick>,
    /// How many of the picks have been given.
    given: usize,
}

impl<'a> ShuffledBatches<'a> {
    pub(in crate::formats::arrow::io) fn new(
        decoder: Decoder,
        inputs: Vec<Input<'a>>,
        shuffle: Shuffle,
        batch_size: usize,
    ) -> Self {
        // A batch that lay across two buffers would keep both in memory.
        let buffer_rows = (shuffle.buffer_rows / batch_size).max(1) * batch_size;
        let buffers = Buffers::new(
            inputs,
            Shuffle {
                buffer_rows,
                ..shuffle
            },
        );
        Self {
            decoder,
            buffers,
            batch_size,
            chunks: Forms::default(),
            picks: Vec::new(),
            given: 0,
        }
    }

    pub(in crate::formats::arrow::io) fn next_batch<T: Field>(&mut self) -> Result<Option<T>> {
        if self.given == self.picks.len() {
            // The last buffer is freed before the next is filled.
            self.chunks = Forms::default();
            self.picks = Vec::new();
            self.given = 0;
            let Some(buffer) = self.buffers.next(self.decoder.root())? else {
                return Ok(None);
            };
            self.chunks = Forms::new(buffer.chunks);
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
        let table = self.chunks.table(picks).map_err(Fault::from);
        table
            .and_then(|table| self.decoder.collate(&table))
            .map_err(|fault| self.located(fault, picks))
    }

    /// Makes a batch of each form's rows, joins those, and puts the rows back in the order of `picks`.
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
                Some(group) => self.located(Fault::of_row(error, 0), groups[group]),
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
    fn located(&self, fault: Fault, picks: &[Pick]) -> Error {
        let pick = picks[fault.row.unwrap_or(0)];
        let error = match fault.row {
            Some(_) => fault.error,
            None => fault.error.context("the shuffled batch that has this row"),
        };
        self.chunks.origin(pick).in_row(error, pick.row)
    }
}
