//! Batches that are decoded a few rows at a time, and then joined.
//!
//! While the parquet crate decodes a `u8` in a list, it takes ten bytes: an `i32` and its levels.
//! In pieces, that is paid for a few rows and not for the whole batch.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Metadata, Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::memory::{LARGE, check_room, table_bytes, total};

/// What decoding one piece may take, unless a single row takes more.
const PIECE_BYTES: usize = 512 << 10;

/// A batch that takes no more is decoded whole: joining costs a tenth of the time, and would save
/// little.
const WHOLE_BATCH_BYTES: usize = 2 << 20;

/// A piece costs time for each column, so a wide table has larger ones.
const PIECE_BYTES_A_COLUMN: usize = 32 << 10;

/// Strings that share prefixes are each copied whole, and a footer need not say how much that is.
const PIECE_ROWS_WITH_PREFIXES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct PieceSizes {
    batch_rows: usize,
    pub(super) piece_rows: usize,
    piece_bytes: usize,
}

impl PieceSizes {
    /// `columns` are the leaves that are read.
    pub(super) fn new(
        footer: &ParquetMetaData,
        columns: &[usize],
        file_rows: usize,
        batch: usize,
    ) -> Self {
        let groups = footer.row_groups();
        let row_bytes = groups
            .iter()
            .map(|group| row_bytes(group, columns))
            .max()
            .unwrap_or(0);
        let allowed = PIECE_BYTES.max(columns.len() * PIECE_BYTES_A_COLUMN);
        let batch_rows = batch.min(file_rows).max(1);
        let batch_bytes = batch_rows.saturating_mul(row_bytes);
        let pieces = if batch_bytes <= WHOLE_BATCH_BYTES {
            1
        } else {
            batch_bytes.div_ceil(allowed)
        };
        let mut piece_rows = batch_rows.div_ceil(pieces);
        if groups.iter().any(|group| shares_prefixes(group, columns)) {
            piece_rows = piece_rows.min(PIECE_ROWS_WITH_PREFIXES);
        }
        Self {
            batch_rows,
            piece_rows,
            piece_bytes: piece_rows.saturating_mul(row_bytes),
        }
    }
}

fn shares_prefixes(group: &RowGroupMetaData, columns: &[usize]) -> bool {
    let mut encodings = columns
        .iter()
        .flat_map(|&column| group.column(column).encodings());
    encodings.any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY)
}

fn count(stored: i64) -> usize {
    stored.try_into().unwrap_or(0)
}

/// Roughly what decoding an average row takes.
fn row_bytes(group: &RowGroupMetaData, columns: &[usize]) -> usize {
    let bytes = total(
        columns
            .iter()
            .map(|&column| chunk_bytes(group.column(column))),
    );
    bytes / count(group.num_rows()).max(1)
}

fn chunk_bytes(chunk: &ColumnChunkMetaData) -> usize {
    const LEVEL_BYTES: usize = 3 * size_of::<i16>();
    let (value_bytes, pages) = match chunk.column_type() {
        Type::BOOLEAN => (1, 0),
        Type::INT32 | Type::FLOAT => (4, 0),
        Type::INT64 | Type::DOUBLE => (8, 0),
        Type::INT96 => (12, 0),
        Type::FIXED_LEN_BYTE_ARRAY => (count(chunk.column_descr().type_length().into()), 0),
        // Each value is a view of its page.
        Type::BYTE_ARRAY => (16, chunk.uncompressed_size()),
    };
    count(chunk.num_values())
        .saturating_mul(value_bytes + LEVEL_BYTES)
        .saturating_add(count(pages))
}

/// The batches of one file or row group.
pub(super) struct Pieces {
    reader: ParquetRecordBatchReader,
    /// The reader's, with the file's metadata, which the parquet crate leaves out of its batches.
    schema: SchemaRef,
    sizes: PieceSizes,
    /// What the last batch left of its last piece.
    rest: Option<RecordBatch>,
    /// The rows that the footer promises.
    rows_stated: usize,
    rows_read: usize,
}

impl Pieces {
    pub(super) fn new(
        reader: ParquetRecordBatchReader,
        metadata: Metadata,
        sizes: PieceSizes,
        rows_stated: usize,
    ) -> Self {
        let schema = Schema::new_with_metadata(reader.schema().fields().clone(), metadata);
        Self {
            reader,
            schema: schema.into(),
            sizes,
            rest: None,
            rows_stated,
            rows_read: 0,
        }
    }

    pub(super) fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let mut pieces = Vec::new();
        let mut missing = self.sizes.batch_rows;
        while missing > 0
            && let Some(mut piece) = self.piece(pieces.last())?
        {
            if piece.num_rows() > missing {
                self.rest = Some(piece.slice(missing, piece.num_rows() - missing));
                piece = piece.slice(0, missing);
            }
            missing -= piece.num_rows();
            pieces.push(piece);
        }
        match pieces.len() {
            // Rows that are missing are reported once those that are there have been given.
            0 if self.rows_read < self.rows_stated => {
                bail!(
                    Format,
                    "expected the footer's {} rows, found {}",
                    self.rows_stated,
                    self.rows_read
                )
            }
            0 => Ok(None),
            1 => pieces
                .remove(0)
                .with_schema(self.schema.clone())
                .map(Some)
                .map_err(failure),
            _ => {
                check_room(total(pieces.iter().map(table_bytes)))?;
                concat_batches(&self.schema, &pieces)
                    .map(Some)
                    .map_err(failure)
            }
        }
    }

    /// The next piece, if there is room for it. `last` is the one before it in the same batch.
    fn piece(&mut self, last: Option<&RecordBatch>) -> Result<Option<RecordBatch>> {
        if let Some(rest) = self.rest.take() {
            return Ok(Some(rest));
        }
        // Small pieces add up, so each after the first is asked for. The decoder's buffers grow by
        // doubling.
        let like_last = last.map_or(0, |last| last.get_array_memory_size().max(LARGE / 2));
        check_room(self.sizes.piece_bytes.max(like_last).saturating_mul(2))?;
        let piece = self.reader.next().transpose().map_err(failure)?;
        self.rows_read += piece.as_ref().map_or(0, RecordBatch::num_rows);
        if self.rows_read > self.rows_stated {
            bail!(
                Format,
                "expected the footer's {} rows, found more",
                self.rows_stated
            );
        }
        Ok(piece)
    }
}
