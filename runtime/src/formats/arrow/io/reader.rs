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
    /// Hidden files and documents, such as a README, are passed over, by the rules below.
    /// Any `key=value` folder gives its files a column. Each file's first bytes tell its
    /// format.
    ///
    /// # Folders
    ///
    /// The order of names puts `part-2` before `part-10`. The value of a `key=value` folder goes to the
    /// files that lack that column. It is read as the field's type, and for an integer field a date such
    /// as `2024-01-15` is a `date32`. These are passed over:
    ///
    /// - names that start with `.` or `_`, except a folder `_key=value`;
    /// - documents, pictures, settings and scripts, such as `README.md`, `LICENSE`, `*.json`, `*.txt`,
    ///   `*.png` and `*.py`, unless the file starts like Parquet or Arrow, or is named like a part
    ///   (`part-3.json`, `train-00001-of-00002.json`);
    /// - `cache-*.arrow` beside a `dataset_info.json`.
    ///
    /// Every other file must be Parquet or Arrow IPC. So a damaged data file is an error, and so is CSV
    /// or JSON Lines.
    ///
    /// A folder must be complete. To read one of these as it is, give its files to `open_files`:
    ///
    /// | the folder | error |
    /// |---|---|
    /// | lacks a file of a series such as `train-00001-of-00004.parquet`, counted from 0 or 1. A series may be spread over subfolders. | `NotFound` |
    /// | has two series of one name, with other counts or with other hashes from the Hub | `Format` |
    /// | has Spark's or Hadoop's `_temporary` and no `_SUCCESS`, so its job has not finished | `Format` |
    ///
    /// # Hugging Face data sets
    ///
    /// A folder from the Hub reads with its README and JSON in place. Where `save_to_disk` left a
    /// `state.json`, the files that it lists are read, in its order, and no others.
    ///
    /// Splits and subsets are never mixed. A folder with several is an `Invalid` error, which says how
    /// to open one of them. A split is recognised by:
    ///
    /// - the start of a name such as `train-00000-of-00002.parquet`;
    /// - a word such as `train`, `test`, `validation` or `dev` in the name of a file or folder;
    /// - the names in the README's header and in `dataset_info.json`. The header's `path` patterns are
    ///   not followed, so if it has several splits, a file whose path names none of them counts as a
    ///   split of its own.
    ///
    /// A folder of data files alone, such as the `data` folder of a download, may also be any job's
    /// output. It is refused only if its names have two different splits: those words, or the splits of
    /// a README beside the folder.
    ///
    /// # Delta, Hudi and Iceberg tables
    ///
    /// These formats keep old files beside the current ones. A table reads only if its files hold just
    /// its rows. Export any other to plain Parquet, with a reader of its format.
    ///
    /// A folder with a `_delta_log` reads if its data files are exactly those of the table's latest
    /// version, as they are in a table that was only appended to. Rows come in the order of the files'
    /// names, not of their commits. The same check applies to one `key=value` folder of a table.
    ///
    /// An overwrite, a delete or a compaction leaves old files behind. That is an error that names the
    /// log, until a vacuum has removed them, which by default it does after a week. Deletion vectors,
    /// and columns that the log maps to other names, are refused too.
    ///
    /// A file under a folder that has `.hoodie` is refused if a later write replaced it, if its own
    /// write is not committed, or if a log file has changes to it.
    ///
    /// Of an Iceberg table, open the `data` folder or a partition of it. It is refused if the newest
    /// `metadata/*.metadata.json` has delete files, or counts another number of data files than `data`
    /// has. The manifests are not read, so `open_files` takes an Iceberg table's files as they are.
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
    /// The files may be of several splits, or only some of a numbered series.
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
    ///
    /// Whole numbers include a column of floats that are all whole, which is how pandas stores integers
    /// of which some are missing. That rule and the one on zeros look at the rows that are decoded
    /// together, 1024 by default. A static is converted by `Static::convert`, with a bool as 0 or 1.
    /// Text is never converted.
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
    ///
    /// It opens 32 files at a time, and reads 8 groups side by side until the buffer is full. It gives
    /// all of the buffer's rows before it fills it again. In an IPC file each record batch is a group,
    /// and an IPC stream is one group. A buffer that holds the whole data set makes every order equally
    /// likely. An error names a row by its own number in its file.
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
    ///
    /// A worker has the same rows in every epoch. In an IPC file each record batch is a group, and a
    /// file that is an IPC stream is one group. Every worker reads every footer, so with very many files
    /// give each its own, through [`open_files`](Self::open_files).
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
    /// from their columns. [`DataSetPaddedBatches`] lists the types whose rows are still built one by one.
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
