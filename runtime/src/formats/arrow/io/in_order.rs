//! The chunks of all the inputs, in the order in which they are stored.

use std::sync::Arc;
use std::vec;

use super::block::{Block, Chunk};
use super::input::DataInput;
use super::read_plan::ReadPlan;
use crate::base::error::Result;

pub(super) struct InOrder<'a> {
    plan: Arc<ReadPlan>,
    inputs: vec::IntoIter<DataInput<'a>>,
    /// The whole of one input.
    block: Option<Block<'a>>,
}

impl<'a> InOrder<'a> {
    pub(super) fn new(inputs: Vec<DataInput<'a>>, plan: ReadPlan) -> Self {
        Self {
            plan: plan.into(),
            inputs: inputs.into_iter(),
            block: None,
        }
    }

    /// An error ends its input.
    pub(super) fn next(&mut self) -> Result<Option<Chunk>> {
        loop {
            if let Some(mut block) = self.block.take()
                && let Some(chunk) = block.next(self.plan.chunk_rows)?
            {
                self.block = Some(block);
                return Ok(Some(chunk));
            }
            match self.inputs.next() {
                Some(input) => self.block = input.blocks(&self.plan)?.pop(),
                None => return Ok(None),
            }
        }
    }
}
