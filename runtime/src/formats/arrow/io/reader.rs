//! Reading a data set, one batch at a time.

use std::fmt;
use std::io::Read;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::path::Path;

use super::folder::{self, Part};
use super::in_order::{InOrder, RowsInOrder};
use super::input::Input;
use super::shuffle::{Shuffle, ShuffledBatches, ShuffledRows};
use crate::base::error::{Result, bail};
use crate::batch::check_batch_size;
use crate::field::{Field, TypeSpec};
use crate::formats::arrow::decode::{Decoder, OtherDtype};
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
    inputs: Vec<Input<'a>>,
    batch_size: usize,
    spec: Option<AnySpec>,
    other_dtype: OtherDtype,
    shuffle: Option<Shuffle>,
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
        Ok(Self::of_files(folder::parts(path.as_ref())?))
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
        Ok(Self::of_files(folder::chosen_parts(paths.collect())?))
    }
}

impl<'a, T: Field> Reader<'a, T> {
    /// Reads an Arrow IPC stream, such as standard input.
    pub fn ipc_stream(input: impl Read + Send + 'a) -> Self {
        Self::new(vec![Input::Stream(Box::new(input))])
    }

    fn of_files(parts: Vec<Part>) -> Self {
        Self::new(
            parts
                .into_iter()
                .map(|part| Input::File(part.into()))
                .collect(),
        )
    }

    fn new(inputs: Vec<Input<'a>>) -> Self {
        Self {
            inputs,
            batch_size: BATCH_SIZE,
            spec: None,
            other_dtype: OtherDtype::SuggestCast,
            shuffle: None,
            values: PhantomData,
        }
    }

    /// The data files that it found or was given, in their order. A stream has none.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().filter_map(|input| match input {
            Input::File(part) => Some(&*part.path),
            Input::Stream(_) => None,
        })
    }

    /// The most rows in a batch; 1024 by default. Without a shuffle, a batch also ends with its file, or
    /// with the record batch that an IPC writer made.
    pub fn batch_size(self, rows: usize) -> Self {
        Self {
            batch_size: rows,
            ..self
        }
    }

    /// Requires each row's tensors to have the dtypes and sizes in `spec`. They also give a flat list
    /// its shape where the type leaves that open. A dim name has one size within a row.
    ///
    /// Statics, lengths and variants stay free. So do the sizes on which the items of one list or
    /// map differ in `spec`, as those items share a column.
    pub fn row_spec(self, spec: T::Spec) -> Self {
        Self {
            spec: Some(spec.erase()),
            ..self
        }
    }

    /// Converts each column to the dtype that the type or the [`row_spec`](Self::row_spec) declares, by
    /// the rules of [`DynTensor::cast`](crate::DynTensor::cast). That includes static numbers and bools.
    ///
    /// A float takes the nearest value, and an integer must hold each element exactly. An element that
    /// does not fit is an error of its row.
    pub fn cast(self) -> Self {
        Self {
            other_dtype: OtherDtype::Cast,
            ..self
        }
    }

    /// Gives each row once, in a random order, with a buffer of `rows` rows in memory.
    ///
    /// The buffer is filled from several row groups at a time, which are drawn at random from the files.
    /// [`batches`](Self::batches) rounds it down to whole batches, but not below one. The same files, sizes
    /// and `seed` give the same order on any machine, so use another seed for each epoch.
    pub fn shuffle(self, rows: usize, seed: u64) -> Self {
        Self {
            shuffle: Some(Shuffle {
                buffer_rows: rows,
                seed,
            }),
            ..self
        }
    }

    /// One value for each row. Reading goes on after an error, with the next row or the next file.
    ///
    /// A value's tensors share the memory of its whole batch.
    ///
    /// # Errors
    ///
    /// If the batch size or the shuffle's buffer is 0, `cast` has no dtype to convert to, or the type is
    /// recursive or has an opaque field without a default.
    pub fn rows(self) -> Result<Rows<'a, T>> {
        let decoder = self.decoder(Subject::Row)?;
        let order = match self.shuffle {
            None => Order::Stored(RowsInOrder::new(InOrder::new(
                decoder,
                self.inputs,
                self.batch_size,
            ))),
            Some(shuffle) => Order::Shuffled(ShuffledRows::new(decoder, self.inputs, shuffle)),
        };
        Ok(Rows { order })
    }

    /// Batched values, none of them empty. Reading goes on after an error, with the next batch or the
    /// next file.
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows), and if the type declares a tensor to be a scalar.
    pub fn batches(self) -> Result<Batches<'a, T>> {
        let decoder = self.decoder(Subject::Batch)?;
        let order = match self.shuffle {
            None => Order::Stored(InOrder::new(decoder, self.inputs, self.batch_size)),
            Some(shuffle) => Order::Shuffled(ShuffledBatches::new(
                decoder,
                self.inputs,
                shuffle,
                self.batch_size,
            )),
        };
        Ok(Batches {
            order,
            values: PhantomData,
        })
    }

    /// Checks the options.
    fn decoder(&self, subject: Subject) -> Result<Decoder> {
        check_batch_size(self.batch_size)?;
        if self.shuffle.is_some_and(|shuffle| shuffle.buffer_rows == 0) {
            bail!(
                Invalid,
                "expected a shuffle buffer of at least 1 row, found 0"
            );
        }
        Decoder::new::<T>(self.spec.as_ref(), subject, self.other_dtype)
    }
}

enum Order<Stored, Shuffled> {
    Stored(Stored),
    Shuffled(Shuffled),
}

/// The values of a data set, from [`Reader::rows`].
#[must_use]
pub struct Rows<'a, T> {
    order: Order<RowsInOrder<'a, T>, ShuffledRows<'a, T>>,
}

impl<T: Field> Iterator for Rows<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        match &mut self.order {
            Order::Stored(rows) => rows.next_row().transpose(),
            Order::Shuffled(rows) => rows.next_row().transpose(),
        }
    }
}

/// The batches of a data set, from [`Reader::batches`].
#[must_use]
pub struct Batches<'a, T> {
    order: Order<InOrder<'a>, ShuffledBatches<'a>>,
    values: PhantomData<fn() -> T>,
}

impl<T: Field> Iterator for Batches<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        match &mut self.order {
            Order::Stored(batches) => batches.next_batch().transpose(),
            Order::Shuffled(batches) => batches.next_batch().transpose(),
        }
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
