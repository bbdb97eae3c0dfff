//! Writing a data set, one batch at a time.

use std::fmt;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};

use super::read_plan::BATCH_SIZE;
use super::sink::{Compression, Sink, ipc_options};
use crate::base::atomic_file::AtomicFile;
use crate::base::error::{Error, ErrorKind, Result};
use crate::batch::check_batch_size;
use crate::field::{Field, OwnedLeaf, replace_leaves};
use crate::formats::arrow::Columns;
use crate::formats::arrow::foreign::{failure, in_file, in_row};

/// Rows that wait for a full batch are written once they hold this much, however few they are.
const MOST_WAITING_BYTES: usize = 16 << 20;

#[cfg(feature = "parquet")]
const ROW_GROUP_BYTES: usize = 4 << 20;

/// Writes values as the rows of a Parquet file, an Arrow IPC file or an Arrow IPC stream.
///
/// A file appears, whole, at [`finish`](Self::finish). A writer that is dropped before that leaves the path as it was, and a stream without its end marker.
///
/// ```
/// use extype::arrow::{Columns, Reader, Writer};
/// use extype::{ExtensionType, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Point {
///     #[extype(shape = [batch @ .., 2])]
///     xy: Tensor<f32>,
/// }
///
/// let mut bytes = Vec::new();
/// let mut writer = Writer::ipc_stream(&mut bytes, &Columns::declared()?)?;
/// writer.write(&Point::new(Tensor::from([0.0, 1.0]))?)?;
/// writer.write_batch(&Point::new(Tensor::zeros([5, 2])?)?)?;
/// writer.finish()?;
///
/// assert_eq!(Reader::<Point>::ipc_stream(&bytes[..]).rows()?.count(), 6);
/// # Ok::<(), extype::Error>(())
/// ```
#[must_use = "nothing is complete until `finish` is called"]
pub struct Writer<'a, T> {
    columns: Columns<T>,
    /// `None` once a write has failed, as rows may then be missing.
    sink: Option<Box<dyn Sink + 'a>>,
    path: Option<PathBuf>,
    batch_size: usize,
    waiting: Vec<T>,
    waiting_bytes: usize,
    /// Rows accepted so far.
    rows: usize,
}

/// Makes a [`Writer`] with other than the default settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct WriteOptions {
    compression: Option<Compression>,
    batch_size: usize,
    #[cfg(feature = "parquet")]
    row_group_bytes: usize,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            compression: None,
            batch_size: BATCH_SIZE,
            #[cfg(feature = "parquet")]
            row_group_bytes: ROW_GROUP_BYTES,
        }
    }
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The default is Snappy for Parquet and none for Arrow IPC.
    pub fn compression(self, compression: Compression) -> Self {
        Self {
            compression: Some(compression),
            ..self
        }
    }

    /// How many single rows are gathered into a record batch; 1024 by default.
    pub fn batch_size(self, rows: usize) -> Self {
        Self {
            batch_size: rows,
            ..self
        }
    }

    /// A Parquet row group is held in memory, and ends with the batch that takes it to this many
    /// encoded bytes; 4 MiB by default.
    #[cfg(feature = "parquet")]
    pub fn row_group_bytes(self, bytes: usize) -> Self {
        Self {
            row_group_bytes: bytes,
            ..self
        }
    }

    /// Starts a Parquet file.
    ///
    /// # Errors
    ///
    /// If the batch size is 0, or no file can be made in the path's folder.
    #[cfg(feature = "parquet")]
    pub fn parquet<T: Field>(
        &self,
        path: impl AsRef<Path>,
        columns: &Columns<T>,
    ) -> Result<Writer<'static, T>> {
        self.file(path.as_ref(), columns, |file| {
            super::parquet::ParquetSink::new(
                file,
                columns.schema(),
                self.compression,
                self.row_group_bytes,
            )
        })
    }

    /// Starts an Arrow IPC file, also known as Feather.
    ///
    /// # Errors
    ///
    /// If the batch size is 0, the compression is Snappy, or no file can be made in the path's
    /// folder.
    pub fn ipc_file<T: Field>(
        &self,
        path: impl AsRef<Path>,
        columns: &Columns<T>,
    ) -> Result<Writer<'static, T>> {
        let options = ipc_options(self.compression)?;
        self.file(path.as_ref(), columns, |file| {
            FileWriter::try_new_with_options(file, columns.schema(), options).map_err(failure)
        })
    }

    /// Starts an Arrow IPC stream. `output` is flushed after each record batch.
    ///
    /// # Errors
    ///
    /// If the batch size is 0, the compression is Snappy, or `output` fails.
    pub fn ipc_stream<'a, T: Field>(
        &self,
        output: impl Write + Send + 'a,
        columns: &Columns<T>,
    ) -> Result<Writer<'a, T>> {
        let options = ipc_options(self.compression)?;
        self.start(None, columns, || {
            StreamWriter::try_new_with_options(BufWriter::new(output), columns.schema(), options)
                .map_err(failure)
        })
    }

    fn file<T: Field, S: Sink + 'static>(
        &self,
        path: &Path,
        columns: &Columns<T>,
        sink: impl FnOnce(AtomicFile) -> Result<S>,
    ) -> Result<Writer<'static, T>> {
        self.start(Some(path), columns, || {
            sink(AtomicFile::create(path).map_err(failure)?)
        })
    }

    fn start<'a, T: Field, S: Sink + 'a>(
        &self,
        path: Option<&Path>,
        columns: &Columns<T>,
        sink: impl FnOnce() -> Result<S>,
    ) -> Result<Writer<'a, T>> {
        check_batch_size(self.batch_size)?;
        columns.check_ready()?;
        Ok(Writer {
            columns: columns.clone(),
            sink: Some(Box::new(sink().map_err(|error| in_file(error, path))?)),
            path: path.map(Path::to_owned),
            batch_size: self.batch_size,
            waiting: Vec::new(),
            waiting_bytes: 0,
            rows: 0,
        })
    }
}

impl<T: Field> Writer<'static, T> {
    /// Starts a Parquet file, compressed with Snappy.
    ///
    /// # Errors
    ///
    /// If no file can be made in the path's folder.
    #[cfg(feature = "parquet")]
    pub fn parquet(path: impl AsRef<Path>, columns: &Columns<T>) -> Result<Self> {
        WriteOptions::new().parquet(path, columns)
    }

    /// Starts an Arrow IPC file, also known as Feather.
    ///
    /// # Errors
    ///
    /// If no file can be made in the path's folder.
    pub fn ipc_file(path: impl AsRef<Path>, columns: &Columns<T>) -> Result<Self> {
        WriteOptions::new().ipc_file(path, columns)
    }
}

impl<'a, T: Field> Writer<'a, T> {
    /// Starts an Arrow IPC stream. `output` is flushed after each record batch.
    ///
    /// # Errors
    ///
    /// If `output` fails.
    pub fn ipc_stream(output: impl Write + Send + 'a, columns: &Columns<T>) -> Result<Self> {
        WriteOptions::new().ipc_stream(output, columns)
    }

    /// Adds one row, as the value is now.
    ///
    /// # Errors
    ///
    /// If the columns cannot hold the value, which leaves the writer as it was; or if writing
    /// fails, after which every call does.
    pub fn write(&mut self, value: &T) -> Result<()> {
        self.located(|writer| {
            writer.sink.as_ref().ok_or_else(lost_rows)?;
            let bytes = writer.columns.fit(value, writer.rows)?;
            // Only so large a row can pass a column's limit, and it must not take others with it.
            if bytes >= MOST_WAITING_BYTES {
                let table = writer
                    .columns
                    .encode_rows([value])
                    .map_err(|error| in_row(error, writer.rows))?;
                return writer.append(table);
            }
            writer.waiting.push(snapshot(value)?);
            writer.waiting_bytes += bytes;
            writer.rows += 1;
            let full = writer.waiting.len() >= writer.batch_size
                || writer.waiting_bytes >= MOST_WAITING_BYTES;
            if full { writer.send_waiting() } else { Ok(()) }
        })
    }

    /// Adds each row of a batched value.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write), and if the tensors disagree on the number of rows.
    pub fn write_batch(&mut self, batch: &T) -> Result<()> {
        self.located(|writer| writer.append(writer.columns.batch_to_record_batch(batch)?))
    }

    /// Writes the last rows and the end of the data, and puts a file in its place.
    ///
    /// # Errors
    ///
    /// If this or an earlier write failed. The path is then as it was.
    pub fn finish(mut self) -> Result<()> {
        self.located(|writer| {
            writer.send_waiting()?;
            writer.sink.take().ok_or_else(lost_rows)?.finish()
        })
    }

    fn append(&mut self, table: RecordBatch) -> Result<()> {
        self.send_waiting()?;
        self.rows = self.rows.saturating_add(table.num_rows());
        self.send(Ok(table))
    }

    fn send_waiting(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let table = self.columns.encode_rows(&self.waiting);
        self.waiting.clear();
        self.waiting_bytes = 0;
        self.send(table)
    }

    fn send(&mut self, table: Result<RecordBatch>) -> Result<()> {
        table
            .and_then(|table| self.sink.as_mut().ok_or_else(lost_rows)?.write(&table))
            .inspect_err(|_| self.sink = None)
    }

    fn located(&mut self, act: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        act(self).map_err(|error| in_file(error, self.path.as_deref()))
    }
}

fn lost_rows() -> Error {
    Error::new(
        ErrorKind::Io,
        "an earlier write failed, so the data would be incomplete",
    )
}

/// A copy that nothing can change while it waits. candle, for one, writes to a tensor through
/// `&self`.
fn snapshot<T: Field>(value: &T) -> Result<T> {
    let mut has_foreign_leaf = false;
    value.__erased().try_leaves(&mut |leaf| {
        has_foreign_leaf |= leaf.dense_part().host.is_none();
        Ok(())
    })?;
    if !has_foreign_leaf {
        return Ok(value.clone());
    }
    replace_leaves([value.__erased()], (), |_, [leaf], _| {
        match leaf.dense_part().host {
            Some(_) => Ok(leaf.duplicate()),
            None => Ok(OwnedLeaf::Host(leaf.parts()?.swap_remove(0))),
        }
    })
}

impl<T> fmt::Debug for Writer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("path", &self.path)
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}
