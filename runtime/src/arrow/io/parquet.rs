//! Parquet files.

use std::fs::File;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression as Codec;
use parquet::file::metadata::ParquetStatisticsPolicy;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::input::Tables;
use super::portable::portable;
use super::sink::{Compression, Sink};
use crate::arrow::foreign::failure;
use crate::arrow::metadata::check_version;
use crate::arrow::plan::{Child, Column};
use crate::atomic_file::AtomicFile;
use crate::error::Result;

pub(super) fn read(file: File, root: &Column, batch_size: usize) -> Result<Tables<'static>> {
    // The footer stays in memory while the file is read, and no row is chosen by statistics.
    let options = ArrowReaderOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(failure)?;
    check_version(builder.schema())?;
    let mut wanted = Vec::new();
    mark_children(builder.schema().fields(), &|name| root.top_level(name), &mut wanted);
    let mask = match wanted.len() == builder.parquet_schema().num_columns() {
        true => {
            ProjectionMask::leaves(builder.parquet_schema(), (0..wanted.len()).filter(|&leaf| wanted[leaf]))
        }
        false => ProjectionMask::all(),
    };
    let reader = builder.with_projection(mask).with_batch_size(batch_size).build().map_err(failure)?;
    Ok(Box::new(reader.map(|table| table.map_err(failure))))
}

/// Appends, for each of Parquet's leaf columns under `fields`, whether to read it.
fn mark_children<'p>(fields: &Fields, child: &dyn Fn(&str) -> Option<Child<'p>>, wanted: &mut Vec<bool>) {
    for field in fields {
        match child(field.name()) {
            Some(child) => mark(field.data_type(), child, wanted),
            None => mark_all(field.data_type(), false, wanted),
        }
    }
}

fn mark(data_type: &DataType, part: Child<'_>, wanted: &mut Vec<bool>) {
    let start = wanted.len();
    match (part, data_type) {
        (Child::Variant(group), DataType::Struct(fields)) => {
            mark_children(fields, &|name| group.find(name).map(Child::Column), wanted);
        }
        (Child::Column(Column::Option(inner)), _) if !matches!(**inner, Column::Option(_)) => {
            mark(data_type, Child::Column(inner), wanted);
        }
        (
            Child::Column(column @ (Column::Struct(_) | Column::Union(_) | Column::Option(_))),
            DataType::Struct(fields),
        ) => {
            mark_children(fields, &|name| column.child(name), wanted);
        }
        (Child::Column(Column::List(item)), DataType::List(field) | DataType::LargeList(field)) => {
            mark(field.data_type(), Child::Column(item), wanted);
        }
        _ => mark_all(data_type, true, wanted),
    }
    // Whether a struct is null is stored only in its leaves.
    if let [first, others @ ..] = &mut wanted[start..] {
        *first |= !others.contains(&true);
    }
}

fn mark_all(data_type: &DataType, read: bool, wanted: &mut Vec<bool>) {
    match data_type {
        DataType::Struct(fields) => fields.iter().for_each(|field| mark_all(field.data_type(), read, wanted)),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::Map(item, _) => mark_all(item.data_type(), read, wanted),
        _ => wanted.push(read),
    }
}

pub(super) struct ParquetSink {
    writer: ArrowWriter<AtomicFile>,
    row_group_bytes: usize,
}

impl ParquetSink {
    pub(super) fn new(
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
        let schema = portable(&RecordBatch::new_empty(schema.clone()))?.schema();
        let writer = ArrowWriter::try_new(file, schema, Some(properties.build())).map_err(failure)?;
        Ok(Self { writer, row_group_bytes })
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, table: &RecordBatch) -> Result<()> {
        self.writer.write(&portable(table)?).map_err(failure)?;
        if self.writer.in_progress_size() >= self.row_group_bytes {
            self.writer.flush().map_err(failure)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.into_inner().map_err(failure)?.commit().map_err(failure)
    }
}
