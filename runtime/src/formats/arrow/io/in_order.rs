//! Reading rows and batches in the order in which they are stored.

use std::ops::Range;
use std::vec;

use super::chunks::{Chunk, Chunks, Origin};
use super::input::Input;
use super::units::Units;
use crate::base::error::Result;
use crate::field::Field;
use crate::formats::arrow::decode::{Decoder, Values};

/// The chunks of all the inputs, one after the other.
pub(super) struct InOrder<'a> {
    decoder: Decoder,
    batch_size: usize,
    inputs: vec::IntoIter<Input<'a>>,
    chunks: Option<Chunks<'a>>,
    units: Units,
}

impl<'a> InOrder<'a> {
    pub(super) fn new(decoder: Decoder, inputs: Vec<Input<'a>>, batch_size: usize) -> Self {
        let inputs = inputs.into_iter();
        Self {
            decoder,
            batch_size,
            inputs,
            chunks: None,
            units: Units::default(),
        }
    }

    /// An error ends its input.
    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let root = self.decoder.root();
        loop {
            if let Some(mut chunks) = self.chunks.take()
                && let Some(chunk) = chunks.next(self.batch_size, root, &mut self.units)?
            {
                self.chunks = Some(chunks);
                return Ok(Some(chunk));
            }
            let Some(input) = self.inputs.next() else {
                return Ok(None);
            };
            let origin = Origin {
                part: input.part(),
                first_row: 0,
            };
            self.chunks = Some(Chunks::open(origin, || {
                input.tables(root, self.batch_size)
            })?);
        }
    }

    pub(super) fn next_batch<T: Field>(&mut self) -> Result<Option<T>> {
        let Some(Chunk { table, origin }) = self.next_chunk()? else {
            return Ok(None);
        };
        let batch = self.decoder.batch(&table, origin.first_row);
        batch.map(Some).map_err(|error| origin.in_file(error))
    }
}

pub(super) struct RowsInOrder<'a, T> {
    chunks: InOrder<'a>,
    /// The chunk at hand, and those of its rows that are yet to be given.
    ready: Option<(Values<T>, Origin, Range<usize>)>,
}

impl<'a, T: Field> RowsInOrder<'a, T> {
    pub(super) fn new(chunks: InOrder<'a>) -> Self {
        Self {
            chunks,
            ready: None,
        }
    }

    pub(super) fn next_row(&mut self) -> Result<Option<T>> {
        loop {
            if let Some((values, origin, rows)) = &mut self.ready
                && let Some(row) = rows.next()
            {
                return values
                    .get(row)
                    .map(Some)
                    .map_err(|error| origin.in_row(error, row));
            }
            // The last chunk is freed before the next is read.
            self.ready = None;
            let Some(Chunk { table, origin }) = self.chunks.next_chunk()? else {
                return Ok(None);
            };
            let values = self
                .chunks
                .decoder
                .rows(&table)
                .map_err(|error| origin.in_file(error))?;
            self.ready = Some((values, origin, 0..table.num_rows()));
        }
    }
}
