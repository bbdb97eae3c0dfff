//! Writing a Parquet file.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression as Codec;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::schema::loosened;
use crate::base::atomic_file::AtomicFile;
use crate::base::error::Result;
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::io::sink::{Compression, Sink};
use crate::formats::arrow::metadata::versioned;

pub(crate) struct ParquetSink {
    writer: ArrowWriter<AtomicFile>,
    row_group_bytes: usize,
}

impl ParquetSink {
    pub(crate) fn new(
        file: AtomicFile,
        schema: &SchemaRef,
        compression: Option<Compression>,
        row_group_bytes: usize,
    ) -> Result<Self> {
        let codec = match compression.unwrap_or(Compression::Snappy) {
            Compression::None => Codec::UNCOMPRESSED,
            Compression::Snappy => Codec::SNAPPY,
            Compression::Lz4 => Codec::LZ4_RAW,
            Compression::Zstd => Codec::ZSTD(<_>::default()),
        };
        // An index of pages would stay in memory until the file is closed.
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let schema = versioned(loosened(schema.fields())).into();
        let writer =
            ArrowWriter::try_new(file, schema, Some(properties.build())).map_err(failure)?;
        Ok(Self {
            writer,
            row_group_bytes,
        })
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, table: &RecordBatch) -> Result<()> {
        self.writer.write(table).map_err(failure)?;
        if self.writer.in_progress_size() >= self.row_group_bytes {
            self.writer.flush().map_err(failure)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer
            .into_inner()
            .map_err(failure)?
            .commit()
            .map_err(failure)
    }
}
