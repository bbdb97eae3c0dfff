//! Opening a Parquet file: which columns to read, as what, and how many rows to expect.

use std::fs::File;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Metadata, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};

use super::int96;
use super::pieces::{PieceSizes, Pieces};
use super::schema::with_views;
use super::shared_file::SharedFile;
use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::io::read_plan::{BlockTables, OpenTable, ReadPlan, Tables};
use crate::formats::arrow::leaves::{Need, leaves};
use crate::formats::arrow::memory::total;

pub(crate) fn open<'a>(file: File, plan: &ReadPlan) -> Result<OpenTable<'a>> {
    let (footer, rows) = footer(&file)?;
    let stored = as_stored(&footer)?;
    let schema = stored.schema().clone();

    let leaves = leaves(&schema, plan.root.as_deref());
    let mut wanted = Vec::from_iter(0..stored.parquet_schema().num_columns());
    if leaves.len() == wanted.len() {
        wanted.retain(|&index| leaves[index].need != Need::Nothing);
        if plan.root.is_some() {
            int96::check_range(&file, &footer, &leaves)?;
        }
    }
    let viewed = Schema::new(with_views(schema.fields()));
    let options = ArrowReaderOptions::new().with_schema(viewed.into());
    let file = Arc::new(ParquetFile {
        file: SharedFile::new(file),
        sizes: PieceSizes::new(&footer, &wanted, rows, plan.chunk_rows),
        mask: ProjectionMask::leaves(stored.parquet_schema(), wanted),
        viewed: ArrowReaderMetadata::try_new(footer.clone(), options).map_err(failure)?,
        metadata: schema.metadata().clone(),
    });

    let groups = footer.row_groups().iter();
    let lengths =
        Vec::from_iter(groups.map(|group| group.num_rows().try_into().unwrap_or(usize::MAX)));
    // Where the groups are miscounted, only reading them in order tells their rows' numbers.
    let blocks = if plan.splits_files && total(lengths.iter().copied()) == rows {
        let block = |(group, rows)| file.clone().block(group..group + 1, rows);
        lengths.into_iter().enumerate().map(block).collect()
    } else {
        vec![file.block(0..lengths.len(), rows)]
    };
    Ok(OpenTable { schema, blocks })
}

struct ParquetFile {
    file: SharedFile,
    /// The footer, under the types that the columns are read as.
    viewed: ArrowReaderMetadata,
    metadata: Metadata,
    mask: ProjectionMask,
    sizes: PieceSizes,
}

impl ParquetFile {
    /// A decoder takes memory, so it is made when the block is first read.
    fn block<'a>(self: Arc<Self>, groups: Range<usize>, rows: usize) -> (usize, BlockTables<'a>) {
        let start = move || -> Tables<'static> {
            match self.pieces(groups, rows) {
                Ok(mut pieces) => Box::new(iter::from_fn(move || pieces.next_batch().transpose())),
                Err(error) => Box::new(iter::once(Err(error))),
            }
        };
        let tables = iter::once_with(start).flatten();
        (rows, BlockTables::Owned(Box::new(tables)))
    }

    fn pieces(&self, groups: Range<usize>, rows: usize) -> Result<Pieces> {
        let file = self.file.clone();
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.viewed.clone())
            .with_row_groups(groups.collect())
            .with_projection(self.mask.clone())
            .with_batch_size(self.sizes.piece_rows)
            .build()
            .map_err(failure)?;
        Ok(Pieces::new(reader, self.metadata.clone(), self.sizes, rows))
    }
}

/// The footer, and the rows that the file must hold: the larger of its own count and its row
/// groups'.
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
    // The parquet crate reads no more rows at a time than the file states, and so none if that is
    // 0.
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
