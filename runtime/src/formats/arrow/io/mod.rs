//! Files and streams of rows.

mod chunks;
mod folder;
mod in_order;
mod input;
mod ipc;
mod leaves;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod shuffle;
mod sink;
mod units;
mod writer;

pub use reader::{Batches, Reader, Rows};
pub use sink::Compression;
pub use writer::{WriteOptions, Writer};
