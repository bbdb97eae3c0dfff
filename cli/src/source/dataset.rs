//! The files of a Parquet or Arrow data set, with their schemas.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use extype::arrow::Reader;
use extype::{Error, ExtensionType, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;

#[derive(Clone, Copy)]
pub enum Format {
    Parquet,
    IpcFile,
    IpcStream,
}

impl Format {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] => Some(Self::IpcFile),
            [0xFF, 0xFF, 0xFF, 0xFF, ..] => Some(Self::IpcStream),
            _ => None,
        }
    }
}

/// A row type that any data set has. A struct without fields would need a column `value`.
#[derive(Clone, ExtensionType)]
struct NoColumns {
    #[extype(rename = "\0", default)]
    absent: bool,
}

pub struct Dataset {
    pub path: PathBuf,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub path: PathBuf,
    pub schema: SchemaRef,
    /// Only Parquet's footer counts them.
    pub rows: Option<u64>,
    format: Format,
}

impl Dataset {
    pub fn open(path: &Path) -> Result<Self> {
        let reader = Reader::<NoColumns>::open(path)?;
        let parts = reader.files().map(Part::open).collect::<Result<_>>()?;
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

type Batches = Box<dyn RecordBatchReader>;

impl Part {
    fn open(path: &Path) -> Result<Self> {
        check_lengths(path, 1)?;
        let format = Format::of(&super::first_bytes(path)).unwrap_or(Format::Parquet);
        let (schema, rows) = in_file(path, |file| match format {
            Format::Parquet => {
                let builder =
                    ParquetRecordBatchReaderBuilder::try_new(file).map_err(Error::other)?;
                let rows = builder
                    .metadata()
                    .row_groups()
                    .iter()
                    .map(|group| group.num_rows().max(0) as u64);
                Ok((
                    builder.schema().clone(),
                    Some(rows.fold(0, u64::saturating_add)),
                ))
            }
            _ => Ok((ipc_batches(file, format)?.schema(), None)),
        })?;
        Ok(Self {
            path: path.to_owned(),
            schema,
            rows,
            format,
        })
    }

    /// Visits each batch of the columns that may hold a null. Parquet's footer rules out most.
    pub fn visit_nullable(
        &self,
        mut each: impl FnMut(&arrow_array::RecordBatch) -> Result<()>,
    ) -> Result<()> {
        if !matches!(self.format, Format::Parquet) {
            check_lengths(&self.path, usize::MAX)?;
        }
        in_file(&self.path, |file| {
            let mut batches: Batches = match self.format {
                Format::Parquet => {
                    let builder =
                        ParquetRecordBatchReaderBuilder::try_new(file).map_err(Error::other)?;
                    let roots = roots_with_nulls(builder.metadata());
                    if roots.is_empty() {
                        return Ok(());
                    }
                    let mask = ProjectionMask::roots(builder.parquet_schema(), roots);
                    Box::new(
                        builder
                            .with_projection(mask)
                            .build()
                            .map_err(Error::other)?,
                    )
                }
                format => ipc_batches(file, format)?,
            };
            batches.try_for_each(|batch| each(&batch.map_err(Error::other)?))
        })
    }
}

/// As far as that many rows. The library holds a file's lengths to its size, which Arrow's own readers do not.
fn check_lengths(path: &Path, rows: usize) -> Result<()> {
    Reader::<NoColumns>::open(path)?
        .rows()?
        .take(rows)
        .try_for_each(|row| row.map(drop))
}

fn in_file<T>(path: &Path, read: impl FnOnce(File) -> Result<T>) -> Result<T> {
    let outcome = super::guarded("the file is damaged", || {
        read(File::open(path).map_err(Error::other)?)
    });
    outcome.map_err(|error| error.context(path.display()))
}

fn ipc_batches(file: File, format: Format) -> Result<Batches> {
    Ok(match format {
        Format::IpcFile => {
            Box::new(FileReader::try_new_buffered(file, None).map_err(Error::other)?)
        }
        _ => Box::new(StreamReader::try_new_buffered(file, None).map_err(Error::other)?),
    })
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
