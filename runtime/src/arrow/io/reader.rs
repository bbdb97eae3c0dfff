//! Reading a data set, one batch at a time.

use std::fmt;
use std::io::Read;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::path::Path;

use arrow_array::RecordBatch;

use super::folder::{self, Part};
use super::input::{self, Tables};
use super::writer::in_file;
use super::{BATCH_SIZE, check_batch_size};
use crate::arrow::decode::Decoder;
use crate::arrow::foreign::guarded;
use crate::arrow::plan::Subject;
use crate::error::Result;
use crate::field::{Field, TypeSpec};
use crate::spec::AnySpec;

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
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Reader<'static, T> {
    /// Reads a file, or every file under a folder, in the order of their names.
    ///
    /// Names that start with `.` or `_` are passed over, except a folder named `_key=value`. Any `key=value`
    /// folder gives its files a column. Each file's first bytes tell its format.
    ///
    /// # Errors
    ///
    /// If the path cannot be listed, or is a folder without files. Each file is opened in its turn.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(None, folder::parts(path.as_ref())?))
    }
}

impl<'a, T: Field> Reader<'a, T> {
    /// Reads an Arrow IPC stream, such as standard input.
    pub fn ipc_stream(input: impl Read + Send + 'a) -> Self {
        Self::new(Some(Box::new(input)), Vec::new())
    }

    fn new(stream: Option<Box<dyn Read + Send + 'a>>, parts: Vec<Part>) -> Self {
        Self { stream, parts, batch_size: BATCH_SIZE, spec: None, values: PhantomData }
    }

    /// The most rows in a batch; 1024 by default. A batch also ends with its file, or with the record
    /// batch that an IPC writer made.
    pub fn batch_size(self, rows: usize) -> Self {
        Self { batch_size: rows, ..self }
    }

    /// Requires each row's tensors to have the dtypes and sizes in `spec`. They also give a flat list
    /// its shape where the type leaves that open.
    pub fn row_spec(self, spec: T::Spec) -> Self {
        Self { spec: Some(spec.erase()), ..self }
    }

    /// One value for each row. Reading goes on after an error, with the next row or the next file.
    ///
    /// A value's tensors share the memory of its whole batch.
    ///
    /// # Errors
    ///
    /// If the batch size is 0, or the type is recursive or has an opaque field without a default.
    pub fn rows(self) -> Result<Rows<'a, T>> {
        Ok(Rows { chunks: self.chunks(Subject::Row)?, ready: Vec::new().into_iter() })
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
            decoder: Decoder::new::<T>(self.spec.as_ref(), subject)?,
            batch_size: self.batch_size,
            stream: self.stream,
            parts: self.parts.into_iter(),
            part: None,
            tables: None,
            rest: None,
            row: 0,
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
    /// What is left of a record batch that was too long.
    rest: Option<RecordBatch>,
    /// The next row's number in its file.
    row: usize,
}

impl Chunks<'_> {
    /// The next rows, and the number of the first.
    fn next(&mut self) -> Option<Result<(RecordBatch, usize)>> {
        guarded(|| self.advance())
            .map_err(|error| {
                self.tables = None;
                self.located(error)
            })
            .transpose()
    }

    fn advance(&mut self) -> Result<Option<(RecordBatch, usize)>> {
        let root = self.decoder.root();
        loop {
            if let Some(table) = self.rest.take().filter(|table| table.num_rows() > 0) {
                let (count, first) = (table.num_rows().min(self.batch_size), self.row);
                self.rest = (count < table.num_rows()).then(|| table.slice(count, table.num_rows() - count));
                self.row += count;
                let keys = self.part.as_ref().map_or(&[][..], |part| &part.keys);
                let chunk = folder::with_keys(table.slice(0, count), keys, root);
                return Ok(Some((chunk.inspect_err(|_| self.rest = None)?, first)));
            }
            if let Some(table) = self.tables.as_mut().and_then(Iterator::next) {
                self.rest = Some(table?);
                continue;
            }
            (self.tables, self.row, self.part) = (None, 0, self.parts.next());
            self.tables = Some(match (self.stream.take(), &self.part) {
                (Some(stream), _) => input::ipc_stream(stream, root)?,
                (None, Some(part)) => input::open(&part.path, root, self.batch_size)?,
                (None, None) => return Ok(None),
            });
        }
    }

    fn located(&self, error: crate::Error) -> crate::Error {
        in_file(error, self.part.as_ref().map(|part| &*part.path))
    }
}

/// The values of a data set, from [`Reader::rows`].
#[must_use]
pub struct Rows<'a, T> {
    chunks: Chunks<'a>,
    ready: std::vec::IntoIter<Result<T>>,
}

impl<T: Field> Iterator for Rows<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.ready.len() == 0 {
            let values = self.chunks.next()?.and_then(|(table, first)| {
                let values =
                    self.chunks.decoder.rows(&table, first).map_err(|error| self.chunks.located(error))?;
                Ok(values.map(|value| value.map_err(|error| self.chunks.located(error))).collect())
            });
            self.ready = values.unwrap_or_else(|error| vec![Err(error)]).into_iter();
        }
        self.ready.next()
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
            self.chunks.decoder.batch(&table, first).map_err(|error| self.chunks.located(error))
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
