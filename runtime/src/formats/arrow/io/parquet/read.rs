//! Opening a Parquet file: which columns to read, as what, and how many rows to expect.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Metadata, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};

use super::int96;
use super::pieces::{Pieces, Sizes};
use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::arrow::elements::{is_binary, is_text};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::io::input::{Block, Tables};
use crate::formats::arrow::io::leaves::{Need, leaves};
use crate::formats::arrow::memory::total;
use crate::formats::arrow::metadata::check_version;
use crate::formats::arrow::plan::Column;

pub(in crate::formats::arrow::io) struct ParquetFile {
    file: File,
    viewed: ArrowReaderMetadata,
    metadata: Metadata,
    mask: ProjectionMask,
    sizes: Sizes,
    rows: usize,
}

impl ParquetFile {
    pub(in crate::formats::arrow::io) fn open(
        file: File,
        root: &Column,
        batch_size: usize,
    ) -> Result<Self> {
        let (footer, rows) = footer(&file)?;
        let stored = as_stored(&footer)?;
        check_version(stored.schema())?;

        let leaves = leaves(stored.schema(), root);
        let mut wanted = Vec::from_iter(0..stored.parquet_schema().num_columns());
        if leaves.len() == wanted.len() {
            wanted.retain(|&index| leaves[index].need != Need::Nothing);
            int96::check_range(&file, &footer, &leaves)?;
        }
        let sizes = Sizes::new(&footer, &wanted, rows, batch_size);
        let mask = ProjectionMask::leaves(stored.parquet_schema(), wanted);

        let fields: Fields = stored.schema().fields().iter().map(with_views).collect();
        let options = ArrowReaderOptions::new().with_schema(Schema::new(fields).into());
        let viewed = ArrowReaderMetadata::try_new(footer, options).map_err(failure)?;
        Ok(Self {
            file,
            viewed,
            metadata: stored.schema().metadata().clone(),
            mask,
            sizes,
            rows,
        })
    }

    pub(in crate::formats::arrow::io) fn tables<'a>(&self) -> Result<Tables<'a>> {
        self.read(
            (0..self.viewed.metadata().num_row_groups()).collect(),
            self.rows,
        )
    }

    /// One for each row group.
    pub(in crate::formats::arrow::io) fn blocks<'a>(self) -> Result<Vec<Block<'a>>> {
        let groups = self.viewed.metadata().row_groups().iter();
        let lengths =
            Vec::from_iter(groups.map(|group| group.num_rows().try_into().unwrap_or(usize::MAX)));
        // Where the groups are miscounted, only reading them in order tells their rows' numbers.
        if total(lengths.iter().copied()) != self.rows {
            return Ok(vec![Block::whole(self.tables()?)]);
        }
        let file = Arc::new(self);
        let mut blocks = Vec::new();
        let mut first_row = 0;
        for (group, length) in lengths.into_iter().enumerate() {
            let file = file.clone();
            blocks.push(Block {
                first_row,
                read: Box::new(move || file.read(vec![group], length)),
            });
            first_row = first_row.saturating_add(length);
        }
        Ok(blocks)
    }

    fn read<'a>(&self, groups: Vec<usize>, rows: usize) -> Result<Tables<'a>> {
        let file = self.file.try_clone().map_err(failure)?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.viewed.clone())
            .with_row_groups(groups)
            .with_projection(self.mask.clone())
            .with_batch_size(self.sizes.piece_rows)
            .build()
            .map_err(failure)?;
        Ok(Box::new(Pieces::new(
            reader,
            self.metadata.clone(),
            self.sizes,
            rows,
        )))
    }
}

/// The footer, and the rows that the file must hold: the larger of its own count and its row groups'.
fn footer(file: &File) -> Result<(Arc<ParquetMetaData>, usize)> {
    // The footer stays in memory while the file is read, and no row is chosen by statistics.
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
    let footer = reader.parse_and_finish(file).map_err(failure)?;

    let stated = footer.file_metadata();
    let in_groups = footer
        .row_groups()
        .iter()
        .map(|group| group.num_rows())
        .fold(0, i64::saturating_add);
    let rows = stated.num_rows().max(in_groups).max(0);
    // The parquet crate reads no more rows at a time than the file states, and so none if that is 0.
    let corrected = FileMetaData::new(
        stated.version(),
        rows.max(1),
        stated.created_by().map(Into::into),
        stated.key_value_metadata().cloned(),
        stated.schema_descr_ptr(),
        stated.column_orders().cloned(),
    );
    let groups = footer.into_builder().take_row_groups();
    Ok((
        ParquetMetaData::new(corrected, groups).into(),
        rows.try_into().unwrap_or(usize::MAX),
    ))
}

/// The columns under the Arrow schema that their writer stored, if it did.
fn as_stored(footer: &Arc<ParquetMetaData>) -> Result<ArrowReaderMetadata> {
    let open = |options| ArrowReaderMetadata::try_new(footer.clone(), options).map_err(failure);
    open(ArrowReaderOptions::new()).or_else(|error| {
        // Without that schema, a tensor would lose its shape.
        open(ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
        let message =
            "the footer's Arrow schema is damaged, or has pickled parts, as from Ray 2.49 to 2.54";
        Err(Error::new(ErrorKind::Format, message).with_source(error))
    })
}

/// The field with its text and bytes as views. They point into the pages, where any other type would
/// have a copy of a dictionary's entry for each row.
fn with_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        text if is_text(text) => DataType::Utf8View,
        binary if is_binary(binary) => DataType::BinaryView,
        // The dictionaries of several pieces could outgrow their keys.
        DataType::Dictionary(_, values) => DataType::clone(values),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_views).collect()),
        DataType::List(item) => DataType::List(with_views(item)),
        DataType::LargeList(item) => DataType::LargeList(with_views(item)),
        DataType::ListView(item) => DataType::ListView(with_views(item)),
        DataType::LargeListView(item) => DataType::LargeListView(with_views(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(with_views(item), *size),
        DataType::Map(entry, sorted) => DataType::Map(with_views(entry), *sorted),
        _ => return field.clone(),
    };
    field.as_ref().clone().with_data_type(data_type).into()
}
