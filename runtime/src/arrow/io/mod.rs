//! Files and streams of rows.

mod folder;
mod input;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod portable;
mod reader;
mod sink;
mod writer;

pub use reader::{Batches, Reader, Rows};
pub use sink::Compression;
pub use writer::{WriteOptions, Writer};

use crate::batch::check_batch_size;

/// Rows in a batch, unless the user says otherwise.
const BATCH_SIZE: usize = 1024;
