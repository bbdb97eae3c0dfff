//! The rows of a data set in the order to give them, each where it lies in its chunk.

use std::{mem, vec};

use super::block::{Chunk, RowOrigin};
use super::in_order::InOrder;
use super::shuffle::{Pick, RowBuffer, ShuffledBuffers};
use crate::base::error::Result;
use crate::field::Field;
use crate::formats::arrow::decode::{BoundTable, Decoder};

pub(super) enum RowOrder<Stored, Shuffled> {
    Stored(Stored),
    Shuffled(Shuffled),
}

pub(super) struct RowCursor<'a> {
    pub(super) decoder: Decoder,
    order: RowOrder<InOrder<'a>, ShuffledBuffers<'a>>,
    /// Those at hand. Each row is built where it lies, so nothing is copied.
    chunks: Vec<(BoundTable, RowOrigin)>,
    picks: vec::IntoIter<Pick>,
}

impl<'a> RowCursor<'a> {
    pub(super) fn new(decoder: Decoder, order: RowOrder<InOrder<'a>, ShuffledBuffers<'a>>) -> Self {
        Self {
            decoder,
            order,
            chunks: Vec::new(),
            picks: <_>::default(),
        }
    }

    /// The next row. The rows given before it stay valid if they are `held`, and are then
    /// renumbered.
    #[inline]
    pub(super) fn next(&mut self, held: &mut [Pick]) -> Result<Option<Pick>> {
        if self.picks.len() == 0 {
            self.refill(held)?;
        }
        Ok(self.picks.next())
    }

    fn refill(&mut self, held: &mut [Pick]) -> Result<()> {
        // The other chunks are freed before the next are read.
        self.keep_only(held);
        self.picks = <_>::default();
        let mut buffer = RowBuffer::default();
        match &mut self.order {
            RowOrder::Stored(chunks) => {
                chunks.next()?.map_or(Ok(()), |chunk| buffer.push(chunk))?
            }
            RowOrder::Shuffled(buffers) => buffer = buffers.next()?,
        }
        for pick in &mut buffer.picks {
            pick.chunk += self.chunks.len();
        }
        for Chunk { table, origin } in buffer.chunks {
            self.chunks.push((self.decoder.bind(&table), origin));
        }
        self.picks = buffer.picks.into_iter();
        Ok(())
    }

    fn keep_only(&mut self, held: &mut [Pick]) {
        let mut old = Vec::from_iter(mem::take(&mut self.chunks).into_iter().map(Some));
        let mut new_index = vec![0; old.len()];
        for pick in held {
            if let Some(chunk) = old[pick.chunk].take() {
                new_index[pick.chunk] = self.chunks.len();
                self.chunks.push(chunk);
            }
            pick.chunk = new_index[pick.chunk];
        }
    }

    pub(super) fn table(&self, pick: Pick) -> &BoundTable {
        &self.chunks[pick.chunk].0
    }

    pub(super) fn value<T: Field>(&self, Pick { chunk, row }: Pick) -> Result<T> {
        let (table, origin) = &self.chunks[chunk];
        self.decoder
            .row(table, row)
            .map_err(|error| origin.in_row(error, row))
    }
}
