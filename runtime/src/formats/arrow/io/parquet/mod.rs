//! Parquet files.

mod int96;
mod pieces;
mod read;
mod schema;
mod shared_file;
mod sink;

pub(super) use read::open;
pub(super) use sink::ParquetSink;
