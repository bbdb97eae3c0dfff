//! Reading rows in a random order, in bounded memory.
//!
//! Three steps mix them. Blocks are drawn at random from the open files. Several blocks are read
//! side by side, a chunk of each in turn, until the buffer is full. The buffer's rows are then
//! given in a random order, and it is freed whole before it is filled again.

mod batches;
mod buffers;
mod forms;
mod gather;

pub(super) use self::batches::ShuffledBatches;
pub(super) use self::buffers::{Pick, RowBuffer, ShuffledBuffers};
