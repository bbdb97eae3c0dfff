//! Spark's timestamps of 96 bits. The parquet crate gives them as 64 bits of nanoseconds, and wraps
//! around where they do not fit, as the common "end of time" 9999-12-31 does not.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::leaves::{Need, SchemaLeaf};

const ROWS_AT_A_TIME: usize = 1024;

/// Reads the timestamps that the type needs, and refuses the file if one would wrap around.
pub(super) fn check_range(
    file: &File,
    footer: &ParquetMetaData,
    leaves: &[SchemaLeaf<'_>],
) -> Result<()> {
    let in_nanoseconds = |leaf: &SchemaLeaf<'_>| {
        leaf.need == Need::Values
            && matches!(leaf.data_type, DataType::Timestamp(TimeUnit::Nanosecond, _))
    };
    for group in footer.row_groups() {
        for (chunk, leaf) in group.columns().iter().zip(leaves) {
            if chunk.column_type() == Type::INT96 && in_nanoseconds(leaf) {
                let file = file.try_clone().map_err(failure)?;
                check_chunk(file, chunk, group.num_rows() as usize)?;
            }
        }
    }
    Ok(())
}

fn check_chunk(file: File, chunk: &ColumnChunkMetaData, rows: usize) -> Result<()> {
    let pages = SerializedPageReader::new(Arc::new(file), chunk, rows, None).map_err(failure)?;
    let mut reader = ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
    loop {
        let mut moments = Vec::new();
        let read = reader.read_records(
            ROWS_AT_A_TIME,
            Some(&mut vec![]),
            Some(&mut vec![]),
            &mut moments,
        );
        let (_, _, levels) = read.map_err(failure)?;
        if levels == 0 {
            return Ok(());
        }
        if moments.iter().any(wraps_around) {
            bail!(
                Limit,
                "expected the INT96 timestamps of {:?} to fit an i64 of nanoseconds (1677 to 2262), found \
                 one that does not; write them as microseconds",
                brief(chunk.column_path().string())
            );
        }
    }
}

fn wraps_around(moment: &Int96) -> bool {
    // The two may round differently. Wrapping around is worth centuries.
    (moment.to_nanos() / 1_000_000_000).abs_diff(moment.to_seconds()) > 1
}
