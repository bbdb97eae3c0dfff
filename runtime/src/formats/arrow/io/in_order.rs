//! The chunks of all the inputs, in the order in which they are stored.

use std::sync::Arc;
use std::vec;

use super::block::{Block, Chunk};
use super::input::DataInput;
use super::read_ahead::ReadAhead;
use super::read_plan::ReadPlan;
use crate::base::error::Result;

pub(super) struct InOrder<'a> {
    plan: Arc<ReadPlan>,
    inputs: vec::IntoIter<DataInput<'a>>,
    /// Those of one input that have not been begun. Unless workers share it, it is one block.
    unread: vec::IntoIter<Block<'a>>,
    block: Option<Block<'a>>,
    ahead: Option<Arc<ReadAhead>>,
}

impl<'a> InOrder<'a> {
    pub(super) fn new(inputs: Vec<DataInput<'a>>, plan: ReadPlan) -> Self {
        Self {
            plan: plan.into(),
            inputs: inputs.into_iter(),
            unread: <_>::default(),
            block: None,
            ahead: None,
        }
    }

    /// Lets an idle thread decode this many chunks before they are asked for.
    pub(super) fn reading_ahead(self, chunks: usize) -> Self {
        Self {
            ahead: Some(ReadAhead::new(chunks)),
            ..self
        }
    }

    /// An error ends its block.
    pub(super) fn next(&mut self) -> Result<Option<Chunk>> {
        loop {
            if let Some(mut block) = self.block.take()
                && let Some(chunk) = block.next(self.plan.chunk_rows)?
            {
                self.block = Some(block);
                return Ok(Some(chunk));
            }
            if let Some(block) = self.unread.next() {
                self.block = Some(match &self.ahead {
                    Some(ahead) => block.read_ahead(ahead),
                    None => block,
                });
                continue;
            }
            match self.inputs.next() {
                Some(input) => self.unread = input.blocks(&self.plan)?.into_iter(),
                None => return Ok(None),
            }
        }
    }
}
