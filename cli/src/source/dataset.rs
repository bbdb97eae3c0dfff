//! The files of a Parquet or Arrow data set, with their schemas.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use extype::arrow::DataFile;
use extype::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;

const PARQUET_START: &[u8] = b"PAR1";
const STREAM_START: &[u8] = &[0xFF; 4];

/// Whether a file starts as Parquet, an Arrow IPC file or an Arrow IPC stream does.
pub fn starts_like_data(start: &[u8]) -> bool {
    [PARQUET_START, b"ARROW1", STREAM_START]
        .iter()
        .any(|mark| start.starts_with(mark))
}

pub struct Dataset {
    pub path: PathBuf,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub file: DataFile,
    pub schema: SchemaRef,
    /// Only Parquet's footer counts them.
    pub rows: Option<u64>,
}

impl Dataset {
    pub fn open(path: &Path) -> Result<Self> {
        let files = DataFile::list(path)?;
        let parts = files.into_iter().map(Part::open).collect::<Result<_>>()?;
        Ok(Self {
            path: path.to_owned(),
            parts,
        })
    }

    pub fn rows(&self) -> Option<u64> {
        self.parts
            .iter()
            .try_fold(0, |total: u64, part| Some(total.saturating_add(part.rows?)))
    }

    /// The name and the Arrow type of each column of the first file.
    pub fn columns(&self) -> impl Iterator<Item = (&str, String)> {
        self.parts
            .iter()
            .take(1)
            .flat_map(|part| part.schema.fields())
            .map(|field| {
                let extension = field.extension_type_name().map(|name| {
                    format!(
                        "{name} {}, as ",
                        field.extension_type_metadata().unwrap_or_default()
                    )
                });
                (
                    field.name().as_str(),
                    format!("{}{}", extension.unwrap_or_default(), field.data_type()),
                )
            })
    }
}

impl Part {
    fn open(file: DataFile) -> Result<Self> {
        let schema = file.schema()?;
        let count = |parquet: ParquetRecordBatchReaderBuilder<File>| {
            let groups = parquet.metadata().row_groups().iter();
            Ok(groups
                .map(|group| group.num_rows().max(0) as u64)
                .fold(0, u64::saturating_add))
        };
        let start = super::first_bytes(file.path());
        if start.starts_with(STREAM_START) && !has_end_marker(file.path())? {
            // The library says what is wrong, if anything is.
            file.record_batches()
                .try_for_each(|batch| batch.map(drop))?;
        }
        let is_parquet = start.starts_with(PARQUET_START);
        let rows = is_parquet.then(|| in_parquet(&file, count)).transpose()?;
        Ok(Self { file, schema, rows })
    }

    /// Visits each batch of the columns that may hold a null. Parquet's footer rules out most.
    pub fn visit_nullable(&self, mut each: impl FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        if self.rows.is_none() {
            return self
                .file
                .record_batches()
                .try_for_each(|batch| each(&batch?));
        }
        in_parquet(&self.file, |parquet| {
            let roots = roots_with_nulls(parquet.metadata());
            if roots.is_empty() {
                return Ok(());
            }
            let mask = ProjectionMask::roots(parquet.parquet_schema(), roots);
            let mut batches = parquet
                .with_projection(mask)
                .build()
                .map_err(Error::other)?;
            batches.try_for_each(|batch| each(&batch.map_err(Error::other)?))
        })
    }
}

/// A stream has no footer, so this is how to see that it is whole without reading it.
fn has_end_marker(path: &Path) -> Result<bool> {
    let (mut file, mut end) = (File::open(path)?, [0; 8]);
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut end)?;
    Ok(end == [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0])
}

/// The library does not show a footer's counts and statistics.
fn in_parquet<T>(
    file: &DataFile,
    read: impl FnOnce(ParquetRecordBatchReaderBuilder<File>) -> Result<T>,
) -> Result<T> {
    let outcome = super::guarded("the file is damaged", || {
        let parquet = ParquetRecordBatchReaderBuilder::try_new(File::open(file.path())?);
        read(parquet.map_err(Error::other)?)
    });
    outcome.map_err(|error| error.context(file.path().display()))
}

/// The positions of the top-level columns that the statistics do not show to be free of nulls.
fn roots_with_nulls(footer: &ParquetMetaData) -> Vec<usize> {
    let schema = footer.file_metadata().schema_descr();
    let may_have_nulls = |&leaf: &usize| {
        let mut counts = footer
            .row_groups()
            .iter()
            .map(|group| group.column(leaf).statistics()?.null_count_opt());
        schema.column(leaf).max_def_level() > 0 && counts.any(|count| count != Some(0))
    };
    (0..schema.num_columns())
        .filter(may_have_nulls)
        .map(|leaf| schema.get_column_root_idx(leaf))
        .collect()
}
