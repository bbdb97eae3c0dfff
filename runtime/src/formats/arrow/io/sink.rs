//! Where record batches are written.

use std::io::{BufWriter, Write};

use arrow_array::RecordBatch;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};

use crate::base::atomic_file::AtomicFile;
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure;

/// How a [`Writer`](super::Writer) compresses. A reader needs no setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all: the default for Arrow IPC.
    None,
    /// Snappy: the default for Parquet. Arrow IPC does not have it.
    Snappy,
    /// LZ4.
    Lz4,
    /// Zstandard.
    Zstd,
}

pub(super) trait Sink: Send {
    fn write(&mut self, table: &RecordBatch) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

pub(super) fn ipc_options(compression: Option<Compression>) -> Result<IpcWriteOptions> {
    let codec = match compression {
        None | Some(Compression::None) => None,
        Some(Compression::Lz4) => Some(CompressionType::LZ4_FRAME),
        Some(Compression::Zstd) => Some(CompressionType::ZSTD),
        Some(Compression::Snappy) => {
            bail!(
                Unsupported,
                "expected LZ4 or Zstandard for Arrow IPC, found Snappy"
            )
        }
    };
    IpcWriteOptions::default()
        .try_with_compression(codec)
        .map_err(failure)
}

impl Sink for FileWriter<AtomicFile> {
    fn write(&mut self, table: &RecordBatch) -> Result<()> {
        FileWriter::write(self, table).map_err(failure)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.into_inner()
            .map_err(failure)?
            .commit()
            .map_err(failure)
    }
}

impl<W: Write + Send> Sink for StreamWriter<BufWriter<W>> {
    // The other end of a pipe may be waiting for this batch before it sends more.
    fn write(&mut self, table: &RecordBatch) -> Result<()> {
        StreamWriter::write(self, table)
            .and_then(|()| self.flush())
            .map_err(failure)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.into_inner().map_err(failure)?.flush().map_err(failure)
    }
}
