//! The buffers of recent outputs, to be written again once no tensor uses them.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use super::DynTensor;

/// Aligned for every element type.
pub(super) type AlignedWord = u64;

/// Enough for a consumer that runs a few batches behind.
const ROUNDS: usize = 4;

/// The allocator reuses smaller blocks well by itself.
const SMALLEST: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Pool {
    /// The owners of outputs, oldest first, each with the round that made it.
    owners: VecDeque<(usize, Arc<dyn Any + Send + Sync>)>,
    round: usize,
}

impl Pool {
    /// An unused buffer of about this capacity.
    pub(super) fn take(&mut self, capacity: usize) -> Option<Vec<AlignedWord>> {
        if capacity < SMALLEST / size_of::<AlignedWord>() {
            return None;
        }
        let (position, words) =
            self.owners
                .iter_mut()
                .enumerate()
                .find_map(|(position, (_, owner))| {
                    let words = Arc::get_mut(owner)?.downcast_mut::<Vec<AlignedWord>>()?;
                    (capacity..=capacity.saturating_mul(2))
                        .contains(&words.capacity())
                        .then(|| (position, std::mem::take(words)))
                })?;
        self.owners.remove(position);
        Some(words)
    }

    pub(super) fn watch(&mut self, output: &DynTensor) {
        if output
            .as_bytes()
            .is_some_and(|bytes| bytes.len() >= SMALLEST)
        {
            self.owners.push_back((self.round, output.owner()));
        }
    }

    /// Lets go of the buffers that have stayed in use, or unwanted, for too long.
    pub(crate) fn end_round(&mut self) {
        self.round += 1;
        self.owners.retain(|(made, _)| self.round - made <= ROUNDS);
    }
}
