//! Reading a data set, one batch at a time.

use std::fmt;
use std::io::Read;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::path::Path;

use super::block::Chunk;
use super::data_file::DataFile;
use super::folder;
use super::in_order::InOrder;
use super::input::DataInput;
use super::padded::DataSetPaddedBatches;
use super::read_plan::{BATCH_SIZE, ReadPlan};
use super::rows::{RowCursor, RowOrder};
use super::share::WorkerShare;
use super::shuffle::{ShuffledBatches, ShuffledBuffers};
use crate::base::error::{Result, bail};
use crate::batch::{Padder, check_batch_size};
use crate::field::{Field, TypeSpec};
use crate::formats::arrow::decode::{Decoder, OtherDtype};
use crate::formats::arrow::row_axis::Described;
use crate::spec::AnySpec;

/// One chunk to take next, and one under way.
const CHUNKS_AHEAD: usize = 2;

/// Reads values from Parquet and Arrow IPC files, a folder of them, or an Arrow IPC stream.
///
/// It reads only the columns that `T` names, and holds one batch at a time. See
/// [`Writer`](super::Writer) for an example.
#[must_use]
pub struct Reader<'a, T> {
    inputs: Vec<DataInput<'a>>,
    batch_size: usize,
    spec: Option<AnySpec>,
    other_dtype: OtherDtype,
    allows_open_end: bool,
    /// The rows of the buffer, and the seed.
    shuffle: Option<(usize, u64)>,
    /// The worker, and the number of workers.
    shard: (usize, usize),
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Reader<'static, T> {
    /// Reads a file, or the data files under a folder, in the order of their names.
    ///
    /// Hidden files and documents, such as a README, are passed over; `docs/arrow.md` has the
    /// rules. Any `key=value` folder gives its files a column. Each file's first bytes tell its
    /// format.
    ///
    /// # Errors
    ///
    /// If the path cannot be listed, or is a folder that has no data files, has several splits or
    /// lacks a numbered part; or if it holds a Delta, Hudi or Iceberg table whose rows are not just
    /// those of its files. Each file is opened in its turn.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::of_files(folder::files(path.as_ref())?))
    }

    /// Reads these files as one data set, in the order given: one split of a folder, or a worker's
    /// share.
    ///
    /// Any `key=value` folder in a path gives that file a column.
    ///
    /// # Errors
    ///
    /// If there is no path, one is missing or is a folder, two lead to the same file, or a file of a
    /// Delta or Hudi table does not hold the table's rows. Each file is opened in its turn.
    pub fn open_files(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        Ok(Self::of_files(folder::chosen_files(paths.collect())?))
    }
}

impl<'a, T: Field> Reader<'a, T> {
    /// Reads an Arrow IPC stream, such as standard input.
    pub fn ipc_stream(input: impl Read + Send + 'a) -> Self {
        Self::new(vec![DataInput::Stream(Box::new(input))])
    }

    fn of_files(files: Vec<DataFile>) -> Self {
        let inputs = files.into_iter().map(|file| DataInput::File(file.into()));
        Self::new(inputs.collect())
    }

    fn new(inputs: Vec<DataInput<'a>>) -> Self {
        Self {
            inputs,
            batch_size: BATCH_SIZE,
            spec: None,
            other_dtype: OtherDtype::SuggestCast,
            allows_open_end: false,
            shuffle: None,
            shard: (0, 1),
            values: PhantomData,
        }
    }

    /// The data files that it found or was given, in their order. A stream has none.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs
            .iter()
            .filter_map(|input| Some(input.file()?.path()))
    }

    /// The most rows in a batch; 1024 by default. Without a shuffle, a batch also ends with its
    /// file, or with the record batch that an IPC writer made.
    pub fn batch_size(self, rows: usize) -> Self {
        Self {
            batch_size: rows,
            ..self
        }
    }

    /// Requires each row's tensors to have the dtypes and sizes in `spec`. They also give a flat
    /// list its shape where the type leaves that open. A dim name has one size within a row.
    ///
    /// Statics, lengths and variants stay free. So do the sizes on which the items of one list or
    /// map differ in `spec`, as those items share a column.
    pub fn row_spec(self, spec: T::Spec) -> Self {
        Self {
            spec: Some(spec.erase()),
            ..self
        }
    }

    /// Converts each column to the dtype that the type or the [`row_spec`](Self::row_spec)
    /// declares. That includes static numbers and bools.
    ///
    /// Fractions are rounded to the nearest float. Any other change is an error of its row: a
    /// number out of range, whole numbers of which one would change, or a column that would become
    /// all zeros.
    pub fn cast(self) -> Self {
        Self {
            other_dtype: OtherDtype::Cast,
            ..self
        }
    }

    /// Lets an IPC stream end between two messages, for a writer that leaves out the end marker.
    /// Such a stream cannot be told from one that was cut short.
    pub fn allow_missing_end_marker(self) -> Self {
        Self {
            allows_open_end: true,
            ..self
        }
    }

    /// Gives each row once, in a random order, with a buffer of `rows` rows in memory.
    ///
    /// The buffer is filled from several row groups at a time, which are drawn at random from the
    /// files. [`batches`](Self::batches) rounds it down to whole batches, but not below one. The
    /// same files, sizes and `seed` give the same order on any machine, so use another seed for
    /// each epoch. With the feature `rayon`, idle threads decode up to one more buffer ahead.
    pub fn shuffle(self, rows: usize, seed: u64) -> Self {
        Self {
            shuffle: Some((rows, seed)),
            ..self
        }
    }

    /// Reads only the share of `worker`, counted from 0, among `workers` that open the same files in
    /// the same order. Together they read each row once, whatever their seeds.
    ///
    /// They share by row group, so there may be more workers than files. Shares may differ in size,
    /// and be empty. Without a shuffle, one of the [`batches`](Self::batches) then ends with its group.
    pub fn shard(self, worker: usize, workers: usize) -> Self {
        Self {
            shard: (worker, workers),
            ..self
        }
    }

    /// One value for each row. Reading goes on after an error, with the next row or the next file.
    ///
    /// A value's tensors share the memory of its whole batch.
    ///
    /// # Errors
    ///
    /// If the batch size or the shuffle's buffer is 0, `cast` has no dtype to convert to,
    /// `allow_missing_end_marker` has no stream, `shard` has no such worker or no file, or
    /// the type is recursive or has an opaque field
    /// without a default.
    pub fn rows(self) -> Result<DataSetRows<'a, T>> {
        let (decoder, plan) = self.prepare(Described::Row)?;
        Ok(DataSetRows {
            rows: RowCursor::new(decoder, self.row_order(plan)),
            values: PhantomData,
        })
    }

    /// Batches of [`batch_size`](Self::batch_size) rows that `padder` pads, each with its
    /// [`Padding`](crate::Padding). Only the last may be short.
    ///
    /// The batches and the errors are those of giving the [`rows`](Self::rows) to
    /// [`batch::batches`](crate::batch::batches) and its `padded`, but tensors are copied straight
    /// from their columns. `docs/arrow.md` lists the types whose rows are still built one by one.
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows).
    pub fn padded(self, padder: Padder) -> Result<DataSetPaddedBatches<'a, T>> {
        let (decoder, mut plan) = self.prepare(Described::Row)?;
        // A batch may lie across chunks, and short ones are slow to decode.
        plan.chunk_rows = BATCH_SIZE;
        let batch_size = self.batch_size;
        let order = match self.row_order(plan) {
            RowOrder::Stored(chunks) => RowOrder::Stored(chunks.reading_ahead(CHUNKS_AHEAD)),
            shuffled => shuffled,
        };
        Ok(DataSetPaddedBatches::new(
            RowCursor::new(decoder, order),
            batch_size,
            padder,
        ))
    }

    fn row_order(self, plan: ReadPlan) -> RowOrder<InOrder<'a>, ShuffledBuffers<'a>> {
        match self.shuffle {
            None => RowOrder::Stored(InOrder::new(self.inputs, plan)),
            Some((rows, seed)) => {
                RowOrder::Shuffled(ShuffledBuffers::new(self.inputs, plan, rows, seed))
            }
        }
    }

    /// Batched values, none of them empty. Reading goes on after an error, with the next batch or
    /// the next file.
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows), and if the type declares a tensor to be a scalar.
    pub fn batches(self) -> Result<DataSetBatches<'a, T>> {
        let (decoder, plan) = self.prepare(Described::Batch)?;
        let order = match self.shuffle {
            None => RowOrder::Stored((decoder, InOrder::new(self.inputs, plan))),
            Some((rows, seed)) => {
                // A batch that lay across two buffers would keep both in memory.
                let rows = (rows / self.batch_size).max(1) * self.batch_size;
                let buffers = ShuffledBuffers::new(self.inputs, plan, rows, seed);
                RowOrder::Shuffled(ShuffledBatches::new(decoder, buffers, self.batch_size))
            }
        };
        Ok(DataSetBatches {
            order,
            values: PhantomData,
        })
    }

    /// Checks the options.
    fn prepare(&self, subject: Described) -> Result<(Decoder, ReadPlan)> {
        check_batch_size(self.batch_size)?;
        if let Some((0, _)) = self.shuffle {
            bail!(
                Invalid,
                "expected a shuffle buffer of at least 1 row, found 0"
            );
        }
        if self.allows_open_end
            && !self.inputs.is_empty()
            && !self.inputs.iter().any(DataInput::may_be_stream)
        {
            bail!(
                Invalid,
                "`allow_missing_end_marker` is for Arrow IPC streams, and no file here is one"
            );
        }
        let decoder = Decoder::new::<T>(self.spec.as_ref(), subject, self.other_dtype)?;
        let (worker, workers) = self.shard;
        let share = WorkerShare::new(worker, workers, &Vec::from_iter(self.files()))?;
        let plan = ReadPlan {
            splits_files: share.is_some(),
            share,
            root: Some(decoder.root.clone()),
            chunk_rows: self.batch_size,
            allows_open_end: self.allows_open_end,
            ..ReadPlan::default()
        };
        Ok((decoder, plan))
    }
}

/// The values of a data set, from [`Reader::rows`].
#[must_use]
pub struct DataSetRows<'a, T> {
    rows: RowCursor<'a>,
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Iterator for DataSetRows<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let pick = self.rows.next(&mut []).transpose()?;
        Some(pick.and_then(|pick| self.rows.value(pick)))
    }
}

/// The batches of a data set, from [`Reader::batches`].
#[must_use]
pub struct DataSetBatches<'a, T> {
    order: RowOrder<(Decoder, InOrder<'a>), ShuffledBatches<'a>>,
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Iterator for DataSetBatches<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let (decoder, chunks) = match &mut self.order {
            RowOrder::Stored(stored) => stored,
            RowOrder::Shuffled(batches) => return batches.next().transpose(),
        };
        Some(
            chunks
                .next()
                .transpose()?
                .and_then(|Chunk { table, origin }| {
                    let batch = decoder.batch(&table, origin.first_row);
                    batch.map_err(|error| origin.in_file(error))
                }),
        )
    }
}

impl<T: Field> FusedIterator for DataSetRows<'_, T> {}
impl<T: Field> FusedIterator for DataSetBatches<'_, T> {}

macro_rules! opaque_debug {
    ($($name:ident),*) => {$(
        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
opaque_debug!(Reader, DataSetRows, DataSetBatches, DataSetPaddedBatches);
