//! Files and streams of rows.
//!
//! A read goes through these steps. `folder` lists the files, and `input` opens each as blocks,
//! which can be read apart. `block` cuts those into chunks. `in_order` gives the chunks as they are
//! stored, and `shuffle` mixes their rows. `rows`, `padded` and `reader` have them decoded.
//! `share` chooses a worker's blocks, and `read_ahead` puts idle threads to work on them.

mod block;
mod data_file;
mod folder;
mod format;
mod in_order;
mod input;
mod ipc;
mod padded;
#[cfg(feature = "parquet")]
mod parquet;
mod read_ahead;
mod read_plan;
mod reader;
mod rows;
mod share;
mod shuffle;
mod sink;
mod untyped;
mod writer;

pub use data_file::DataFile;
pub use padded::DataSetPaddedBatches;
pub use reader::{DataSetBatches, DataSetRows, Reader};
pub use sink::Compression;
pub use writer::{WriteOptions, Writer};
