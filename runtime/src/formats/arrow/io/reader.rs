//! Reading a data set, one batch at a time.

use std::fmt;
use std::io::Read;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::path::Path;

use arrow_array::RecordBatch;

use super::folder::{self, Part};
use super::input::{self, Tables};
use super::ipc;
use super::units::Units;
use crate::batch::check_batch_size;
use crate::error::Result;
use crate::field::{Field, TypeSpec};
use crate::formats::arrow::decode::{Decoder, OtherDtype, Values};
use crate::formats::arrow::foreign::{guarded, in_file};
use crate::formats::arrow::metadata;
use crate::formats::arrow::plan::Subject;
use crate::spec::AnySpec;

/// The most rows in a batch, unless the user says otherwise.
const BATCH_SIZE: usize = 1024;

/// Reads values from Parquet and Arrow IPC files, a folder of them, or an Arrow IPC stream.
///
/// It reads only the columns that `T` names, and holds one batch at a time. See [`Writer`](super::Writer)
/// for an example.
#[must_use]
pub struct Reader<'a, T> {
    stream: Option<Box<dyn Read + Send + 'a>>,
    parts: Vec<Part>,
    batch_size: usize,
    spec: Option<AnySpec>,
    other_dtype: OtherDtype,
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Reader<'static, T> {
    /// Reads a file, or the data files under a folder, in the order of their names.
    ///
    /// Hidden files and documents, such as a README, are passed over; `docs/arrow.md` has the rules. Any
    /// `key=value` folder gives its files a column. Each file's first bytes tell its format.
    ///
    /// # Errors
    ///
    /// If the path cannot be listed, or is a folder without data files, a Hugging Face data set of several
    /// splits, or a Delta table whose log disagrees with its files. Each file is opened in its turn.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(None, folder::parts(path.as_ref())?))
    }

    /// Reads these files as one data set, in the order given: one split of a folder, or a worker's share.
    ///
    /// Any `key=value` folder in a path gives that file a column.
    ///
    /// # Errors
    ///
    /// If there is no path, one is missing or is a folder, two lead to the same file, or a file lies in a
    /// Delta table whose log says that it does not hold the table's rows. Each file is opened in its turn.
    pub fn open_files(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        Ok(Self::new(None, folder::chosen_parts(paths.collect())?))
    }
}

impl<'a, T: Field> Reader<'a, T> {
    /// Reads an Arrow IPC stream, such as standard input.
    pub fn ipc_stream(input: impl Read + Send + 'a) -> Self {
        Self::new(Some(Box::new(input)), Vec::new())
    }

    fn new(stream: Option<Box<dyn Read + Send + 'a>>, parts: Vec<Part>) -> Self {
        Self {
            stream,
            parts,
            batch_size: BATCH_SIZE,
            spec: None,
            other_dtype: OtherDtype::SuggestCast,
            values: PhantomData,
        }
    }

    /// The most rows in a batch; 1024 by default. A batch also ends with its file, or with the record
    /// batch that an IPC writer made.
    pub fn batch_size(self, rows: usize) -> Self {
        Self { batch_size: rows, ..self }
    }

    /// Requires each row's tensors to have the dtypes and sizes in `spec`. They also give a flat list
    /// its shape where the type leaves that open. A dim name has one size within a row.
    ///
    /// Statics, lengths and variants stay free. So do the sizes on which the items of one list or
    /// map differ in `spec`, as those items share a column.
    pub fn row_spec(self, spec: T::Spec) -> Self {
        Self { spec: Some(spec.erase()), ..self }
    }

    /// Converts each column to the dtype that the type or the [`row_spec`](Self::row_spec) declares, by
    /// the rules of [`DynTensor::cast`](crate::DynTensor::cast). That includes static numbers and bools.
    ///
    /// A float takes the nearest value, and an integer must hold each element exactly. An element that
    /// does not fit is an error of its row.
    pub fn cast(self) -> Self {
        Self { other_dtype: OtherDtype::Cast, ..self }
    }

    /// One value for each row. Reading goes on after an error, with the next row or the next file.
    ///
    /// A value's tensors share the memory of its whole batch.
    ///
    /// # Errors
    ///
    /// If the batch size is 0, or the type is recursive or has an opaque field without a default.
    pub fn rows(self) -> Result<Rows<'a, T>> {
        Ok(Rows { chunks: self.chunks(Subject::Row)?, ready: None })
    }

    /// Batched values, none of them empty. Reading goes on after an error, with the next batch or the
    /// next file.
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows), and if the type declares a tensor to be a scalar.
    pub fn batches(self) -> Result<Batches<'a, T>> {
        Ok(Batches { chunks: self.chunks(Subject::Batch)?, values: PhantomData })
    }

    fn chunks(self, subject: Subject) -> Result<Chunks<'a>> {
        check_batch_size(self.batch_size)?;
        Ok(Chunks {
            decoder: Decoder::new::<T>(self.spec.as_ref(), subject, self.other_dtype)?,
            batch_size: self.batch_size,
            stream: self.stream,
            parts: self.parts.into_iter(),
            part: None,
            tables: None,
            units: Units::default(),
            long: None,
            row: 0,
            is_as_written: false,
        })
    }
}

/// The record batches of all the inputs, cut to the batch size.
struct Chunks<'a> {
    decoder: Decoder,
    batch_size: usize,
    stream: Option<Box<dyn Read + Send + 'a>>,
    parts: std::vec::IntoIter<Part>,
    /// The file that `tables` come from.
    part: Option<Part>,
    tables: Option<Tables<'a>>,
    units: Units,
    /// A record batch, and how many of its rows have been given. Slicing off the rest each time would
    /// count its nulls again.
    long: Option<(RecordBatch, usize)>,
    /// The next row's number in its file.
    row: usize,
    /// Whether the part is a file of ours, all of whose batches so far were good.
    is_as_written: bool,
}

impl Chunks<'_> {
    /// The next rows, and the number of the first.
    fn next(&mut self) -> Option<Result<(RecordBatch, usize)>> {
        guarded(|| self.advance())
            .map_err(|error| {
                self.tables = None;
                self.long = None;
                self.located(error)
            })
            .transpose()
    }

    fn advance(&mut self) -> Result<Option<(RecordBatch, usize)>> {
        loop {
            if let Some(chunk) = self.cut() {
                let first = self.row;
                self.row += chunk.num_rows();
                let keys = self.part.as_ref().map_or(&[][..], |part| &part.keys);
                return Ok(Some((folder::with_keys(chunk, keys, self.decoder.root())?, first)));
            }
            let root = self.decoder.root();
            if let Some(table) = self.tables.as_mut().and_then(Iterator::next).transpose()? {
                if self.row == 0 && table.num_rows() > 0 {
                    self.units.check(table.schema_ref(), root)?;
                    self.is_as_written = metadata::is_ours(table.schema_ref());
                }
                self.long = Some((table, 0));
                continue;
            }
            self.tables = None;
            self.row = 0;
            self.part = self.parts.next();
            self.tables = Some(match (self.stream.take(), &self.part) {
                (Some(stream), _) => Box::new(ipc::stream(stream, root)?),
                (None, Some(part)) => input::open(&part.path, root, self.batch_size)?,
                (None, None) => return Ok(None),
            });
        }
    }

    /// The next rows of the record batch at hand, which is let go with its last.
    fn cut(&mut self) -> Option<RecordBatch> {
        let (table, start) = self.long.take().filter(|(table, _)| table.num_rows() > 0)?;
        let count = self.batch_size.min(table.num_rows() - start);
        let chunk = table.slice(start, count);
        self.long = (start + count < table.num_rows()).then_some((table, start + count));
        Some(chunk)
    }

    fn located(&self, error: crate::Error) -> crate::Error {
        in_file(error, self.part.as_ref().map(|part| &*part.path))
    }
}

/// The values of a data set, from [`Reader::rows`].
#[must_use]
pub struct Rows<'a, T> {
    chunks: Chunks<'a>,
    ready: Option<Values<T>>,
}

impl<T: Field> Iterator for Rows<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            if let Some(value) = self.ready.as_mut().and_then(Iterator::next) {
                return Some(value.map_err(|error| self.chunks.located(error)));
            }
            // The last batch is freed before the next is read.
            self.ready = None;
            let values = self.chunks.next()?.and_then(|(table, first)| {
                self.chunks.decoder.rows(&table, first).map_err(|error| self.chunks.located(error))
            });
            match values {
                Ok(values) => self.ready = Some(values),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

/// The batches of a data set, from [`Reader::batches`].
#[must_use]
pub struct Batches<'a, T> {
    chunks: Chunks<'a>,
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Iterator for Batches<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        Some(self.chunks.next()?.and_then(|(table, first)| {
            let batch = self.chunks.decoder.batch(&table, first, self.chunks.is_as_written);
            self.chunks.is_as_written &= batch.is_ok();
            batch.map_err(|error| self.chunks.located(error))
        }))
    }
}

impl<T: Field> FusedIterator for Rows<'_, T> {}
impl<T: Field> FusedIterator for Batches<'_, T> {}

macro_rules! opaque_debug {
    ($($name:ident),*) => {$(
        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
opaque_debug!(Reader, Rows, Batches);
