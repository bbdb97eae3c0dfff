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

/// Rows in a batch, unless the user says otherwise.
const BATCH_SIZE: usize = 1024;

fn check_batch_size(rows: usize) -> crate::Result<()> {
    if rows == 0 {
        crate::error::bail!(Invalid, "expected a batch size of at least 1, found 0");
    }
    Ok(())
}
