//! Parquet files.

mod int96;
mod pieces;
mod portable;
mod read;
mod sink;

pub(super) use read::read;
pub(super) use sink::ParquetSink;
