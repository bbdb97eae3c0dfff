//! The buffers of recent outputs, to be written again once no tensor uses them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use super::DynTensor;
use super::memory::Memory;
use super::owner::Owner;
use crate::base::dtype::DType;

/// Enough for a consumer that runs a few batches behind.
const ROUNDS: usize = 4;

/// The allocator reuses smaller blocks well by itself.
const SMALLEST: usize = 64 << 10;

#[derive(Default)]
pub struct Pool {
    /// The owners of outputs, oldest first, each with the round that made it.
    owners: VecDeque<(usize, Arc<Owner>)>,
    round: usize,
}

impl Pool {
    /// An unused buffer that suits these elements.
    pub(super) fn take(&mut self, dtype: DType, count: usize) -> Option<Memory> {
        let mut owners = self.owners.iter_mut().enumerate();
        let (position, memory) = owners.find_map(|(position, (_, owner))| {
            let memory = Arc::get_mut(owner)?.elements.downcast_mut::<Memory>()?;
            Some((position, memory.reuse(dtype, count)?))
        })?;
        self.owners.remove(position);
        Some(memory)
    }

    pub(super) fn watch(&mut self, output: &DynTensor) {
        if output
            .as_bytes()
            .is_some_and(|bytes| bytes.len() >= SMALLEST)
        {
            self.owners
                .extend(output.owner().map(|owner| (self.round, owner.clone())));
        }
    }

    /// Lets go of the buffers that have stayed in use, or unwanted, for too long.
    pub(crate) fn end_round(&mut self) {
        self.round += 1;
        self.owners.retain(|(made, _)| self.round - made <= ROUNDS);
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} buffers", self.owners.len())
    }
}
