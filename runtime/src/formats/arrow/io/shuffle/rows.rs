//! Single rows out of shuffled buffers. Each is built where it lies, so nothing is copied.

use std::vec;

use super::{Buffers, Pick, Shuffle};
use crate::base::error::Result;
use crate::field::Field;
use crate::formats::arrow::decode::{Decoder, Values};
use crate::formats::arrow::io::chunks::{Chunk, Origin};
use crate::formats::arrow::io::input::Input;

pub(in crate::formats::arrow::io) struct ShuffledRows<'a, T> {
    decoder: Decoder,
    buffers: Buffers<'a>,
    /// A chunk that cannot be decoded gives its error for each of its rows.
    chunks: Vec<(Result<Values<T>>, Origin)>,
    picks: vec::IntoIter<Pick>,
}

impl<'a, T: Field> ShuffledRows<'a, T> {
    pub(in crate::formats::arrow::io) fn new(
        decoder: Decoder,
        inputs: Vec<Input<'a>>,
        shuffle: Shuffle,
    ) -> Self {
        Self {
            decoder,
            buffers: Buffers::new(inputs, shuffle),
            chunks: Vec::new(),
            picks: <_>::default(),
        }
    }

    pub(in crate::formats::arrow::io) fn next_row(&mut self) -> Result<Option<T>> {
        loop {
            if let Some(Pick { chunk, row }) = self.picks.next() {
                let (values, origin) = &self.chunks[chunk];
                let value = values
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|values| values.get(row));
                return value.map(Some).map_err(|error| origin.in_row(error, row));
            }
            // The last buffer is freed before the next is filled.
            self.chunks.clear();
            self.picks = <_>::default();
            let Some(buffer) = self.buffers.next(self.decoder.root())? else {
                return Ok(None);
            };
            let decode = |chunk: Chunk| (self.decoder.rows(&chunk.table), chunk.origin);
            self.chunks.extend(buffer.chunks.into_iter().map(decode));
            self.picks = buffer.picks.into_iter();
        }
    }
}
