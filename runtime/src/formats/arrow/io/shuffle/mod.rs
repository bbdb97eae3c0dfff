//! Reading rows in a random order, in bounded memory.
//!
//! Three steps mix them. Blocks are drawn at random from the open files. Several blocks are read side by
//! side, a chunk of each in turn, until the buffer is full. The buffer's rows are then given in a random
//! order, and it is freed whole before it is filled again.

mod batches;
mod blocks;
mod forms;
mod gather;
mod random;
mod rows;

use std::collections::VecDeque;
use std::mem;

pub(super) use self::batches::ShuffledBatches;
use self::blocks::Blocks;
use self::random::Random;
pub(super) use self::rows::ShuffledRows;
use super::chunks::{Chunk, Chunks};
use super::input::Input;
use super::units::Units;
use crate::base::error::{Result, bail};
use crate::formats::arrow::plan::Column;

/// The blocks that are read side by side. Each holds what a whole plain read does.
const SIDE_BY_SIDE: usize = 8;

/// Longer chunks would be decoded no faster.
const MOST_CHUNK_ROWS: usize = 1024;

/// The arguments of `Reader::shuffle`.
#[derive(Clone, Copy)]
pub(super) struct Shuffle {
    pub(super) buffer_rows: usize,
    pub(super) seed: u64,
}

/// One row of a buffer.
#[derive(Clone, Copy)]
struct Pick {
    chunk: usize,
    row: usize,
}

#[derive(Default)]
struct Buffer {
    chunks: Vec<Chunk>,
    /// Each row of the chunks, once.
    picks: Vec<Pick>,
}

impl Buffer {
    fn push(&mut self, chunk: Chunk) -> Result<()> {
        let rows = chunk.table.num_rows();
        if self.picks.try_reserve(rows).is_err() {
            let held = self.picks.len();
            bail!(
                Limit,
                "there is no memory to shuffle over {held} rows, so the next {rows} are left out"
            );
        }
        self.picks.extend((0..rows).map(|row| Pick {
            chunk: self.chunks.len(),
            row,
        }));
        self.chunks.push(chunk);
        Ok(())
    }
}

/// The rows of a data set, one buffer at a time.
struct Buffers<'a> {
    blocks: Blocks<'a>,
    /// The blocks that are being read, from the one whose turn it is.
    reading: VecDeque<Chunks<'a>>,
    /// What an error interrupted.
    filling: Buffer,
    buffer_rows: usize,
    random: Random,
    units: Units,
}

impl<'a> Buffers<'a> {
    fn new(mut inputs: Vec<Input<'a>>, shuffle: Shuffle) -> Self {
        let mut random = Random::new(shuffle.seed);
        random.shuffle(&mut inputs);
        Self {
            blocks: Blocks::new(inputs),
            reading: VecDeque::new(),
            filling: Buffer::default(),
            buffer_rows: shuffle.buffer_rows,
            random,
            units: Units::default(),
        }
    }

    /// The next buffer, with its picks in a random order. After an error, the next call fills on.
    fn next(&mut self, root: &Column) -> Result<Option<Buffer>> {
        while self.filling.picks.len() < self.buffer_rows
            && let Some(chunk) = self.next_chunk(root)?
        {
            self.filling.push(chunk)?;
        }
        let mut buffer = mem::take(&mut self.filling);
        self.random.shuffle(&mut buffer.picks);
        Ok((!buffer.picks.is_empty()).then_some(buffer))
    }

    /// An error ends its block.
    fn next_chunk(&mut self, root: &Column) -> Result<Option<Chunk>> {
        let chunk_rows = self.buffer_rows.div_ceil(SIDE_BY_SIDE).min(MOST_CHUNK_ROWS);
        let most_rows = chunk_rows.min(self.buffer_rows - self.filling.picks.len());
        loop {
            while self.reading.len() < SIDE_BY_SIDE
                && let Some(block) = self.blocks.draw(&mut self.random, root, chunk_rows)?
            {
                self.reading.push_back(block);
            }
            let Some(mut block) = self.reading.pop_front() else {
                return Ok(None);
            };
            if let Some(chunk) = block.next(most_rows, root, &mut self.units)? {
                self.reading.push_back(block);
                return Ok(Some(chunk));
            }
        }
    }
}
