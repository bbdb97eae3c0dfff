//! Parquet files.

mod int96;
mod nullable;
mod pieces;
mod read;
mod sink;

pub(super) use read::ParquetFile;
pub(super) use sink::ParquetSink;
