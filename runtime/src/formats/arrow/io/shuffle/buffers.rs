//! Filling buffers from blocks that are drawn at random.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{mem, vec};

use crate::base::error::{Result, bail};
use crate::base::random::Random;
use crate::formats::arrow::io::block::{Block, Chunk};
use crate::formats::arrow::io::input::DataInput;
use crate::formats::arrow::io::read_ahead::ReadAhead;
use crate::formats::arrow::io::read_plan::ReadPlan;

/// The files that blocks are drawn from. Each holds a file descriptor and its footer.
const OPEN_FILES: usize = 32;

/// The blocks that are read side by side. Each holds what a whole plain read does.
const SIDE_BY_SIDE: usize = 8;

/// Longer chunks would be decoded no faster.
const MOST_CHUNK_ROWS: usize = 1024;

/// One row of a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub(crate) chunk: usize,
    pub(crate) row: usize,
}

#[derive(Default)]
pub(crate) struct RowBuffer {
    pub(crate) chunks: Vec<Chunk>,
    /// Each row of the chunks, once, in the order to give them.
    pub(crate) picks: Vec<Pick>,
}

impl RowBuffer {
    pub(crate) fn push(&mut self, chunk: Chunk) -> Result<()> {
        let (rows, held) = (chunk.table.num_rows(), self.picks.len());
        if self.picks.try_reserve(rows).is_err() {
            bail!(
                Limit,
                "there is no memory for {rows} rows beside {held} others, so they are left out"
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
pub(crate) struct ShuffledBuffers<'a> {
    plan: Arc<ReadPlan>,
    unopened: vec::IntoIter<DataInput<'a>>,
    /// For each open file, the blocks that are yet to be drawn; at least one.
    undrawn: Vec<Vec<Block<'a>>>,
    /// The blocks that are being read, from the one whose turn it is.
    reading: VecDeque<Block<'a>>,
    /// It may decode one more buffer's worth of them.
    ahead: Arc<ReadAhead>,
    /// What an error interrupted.
    filling: RowBuffer,
    buffer_rows: usize,
    random: Random,
}

impl<'a> ShuffledBuffers<'a> {
    pub(crate) fn new(
        mut inputs: Vec<DataInput<'a>>,
        mut plan: ReadPlan,
        buffer_rows: usize,
        seed: u64,
    ) -> Self {
        let mut random = Random::new(seed);
        random.shuffle(&mut inputs);
        plan.splits_files = true;
        plan.chunk_rows = buffer_rows.div_ceil(SIDE_BY_SIDE).min(MOST_CHUNK_ROWS);
        Self {
            ahead: ReadAhead::new(buffer_rows.div_ceil(plan.chunk_rows)),
            plan: plan.into(),
            unopened: inputs.into_iter(),
            undrawn: Vec::new(),
            reading: VecDeque::new(),
            filling: RowBuffer::default(),
            buffer_rows,
            random,
        }
    }

    /// The next buffer, which is empty at the end. After an error, the next call fills on.
    pub(crate) fn next(&mut self) -> Result<RowBuffer> {
        while self.filling.picks.len() < self.buffer_rows
            && let Some(chunk) = self.next_chunk()?
        {
            self.filling.push(chunk)?;
        }
        self.random.shuffle(&mut self.filling.picks);
        Ok(mem::take(&mut self.filling))
    }

    /// An error ends its block.
    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let most_rows = self
            .plan
            .chunk_rows
            .min(self.buffer_rows - self.filling.picks.len());
        loop {
            while self.reading.len() < SIDE_BY_SIDE
                && let Some(block) = self.draw()?
            {
                self.reading.push_back(block.read_ahead(&self.ahead));
            }
            let Some(mut block) = self.reading.pop_front() else {
                return Ok(None);
            };
            if let Some(chunk) = block.next(most_rows)? {
                self.reading.push_back(block);
                return Ok(Some(chunk));
            }
        }
    }

    /// One of the open files' blocks, each as likely as any other.
    fn draw(&mut self) -> Result<Option<Block<'a>>> {
        while self.undrawn.len() < OPEN_FILES
            && let Some(input) = self.unopened.next()
        {
            let blocks = input.blocks(&self.plan)?;
            self.undrawn.extend((!blocks.is_empty()).then_some(blocks));
        }
        let mut index = self.random.below(self.undrawn.iter().map(Vec::len).sum());
        for blocks in &mut self.undrawn {
            if index < blocks.len() {
                let block = blocks.swap_remove(index);
                self.undrawn.retain(|blocks| !blocks.is_empty());
                return Ok(Some(block));
            }
            index -= blocks.len();
        }
        Ok(None)
    }
}
