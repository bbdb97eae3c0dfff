//! Values as the rows of Arrow record batches, Parquet files and Arrow IPC streams.
//!
//! [`Writer`] and [`Reader`] stream whole data sets, and the functions here convert one record
//! batch. `docs/formats.md` gives the column that each kind of field becomes.
//!
//! ```
//! use extype::{ExtensionType, Tensor, arrow};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Point {
//!     #[extype(shape = [batch @ .., 2])]
//!     xy: Tensor<f32>,
//!     unit: String,
//! }
//!
//! let batch = Point::new(Tensor::from([[0.0, 1.0], [2.0, 3.0]]), "m".into())?;
//! let table = arrow::batch_to_record_batch(&batch)?;
//! assert_eq!((table.num_rows(), table.num_columns()), (2, 2));
//!
//! let rows: Vec<Point> = arrow::from_record_batch(&table)?;
//! assert_eq!(rows[1], Point::new(Tensor::from([2.0, 3.0]), "m".into())?);
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! # What a reader accepts
//!
//! - **Columns** are found by name or by one `alias`, in any order. A missing column is an error, also
//!   for an `Option`, unless the field has a `default`. Columns without a field are not decoded, and in
//!   Parquet not read from the disk.
//! - **A `default`** does not hide a misspelled column. If an unused column is a near miss of the
//!   field's name or alias, by case, underscores or a typo, that is a `Structure` error. Add it as an
//!   `alias`, or give it a field of its own. Names with other numbers, such as `lag_1` and `lag_2`, are
//!   no near misses.
//! - **Nulls** are errors outside an `Option`, whether or not the column is declared nullable.
//! - **Encodings:** large and view strings, binary and lists, dictionaries, run-end encoding and sliced
//!   arrays; Parquet with Snappy, gzip, Brotli, LZ4 or Zstandard, and IPC with LZ4 or Zstandard.
//! - **Tensors** may be either of Arrow's tensor types, Ray Data's, or nested lists. A flat list works
//!   too if the pattern leaves at most one size open. `Reader::row_spec` supplies more sizes, and each
//!   of its dim names is one size within a row. A shape that the column states must agree with the
//!   pattern. A `permutation` is applied, also under arrow-schema's spelling `permutations`. Files of
//!   Ray 2.49 to 2.54, which pickled their shapes, are refused.
//! - **A tensor column's `dim_names`** are labels, which the type need not have. A pattern or a row spec
//!   that has the same names on other axes, in any case of letters, is a `Shape` error:
//!   `[height, width]` does not read a column of `["width", "height"]`.
//! - **Dtypes** are converted only on request. An integer static takes any integer column whose values
//!   fit it.
//! - **Dates, times, timestamps and durations** are the integers that they store, in the column's unit:
//!   `i32` for `date32` (days) and `time32`, and `i64` for the others. A time zone changes nothing. A
//!   file whose unit differs from an earlier file's is an error, and so is a plain number in one file
//!   where another has a time. Spark's `INT96` timestamps are nanoseconds, so one outside the years 1677
//!   to 2262 gives `Limit`.
//! - **A batch** needs rows of equal shapes, statics and structure. Otherwise read rows, and pad them.
//! - **A record batch of no rows** holds only its schema. As a batched value it has empty `Vec`s and
//!   maps, `Some` for each `Option`, and 0 for each size that is left open. A static, an enum, a
//!   `shared` or sparse tensor or a `custom_batch` type is then an error. A `Reader` gives no empty
//!   batch.
//!
//! # Damaged and incomplete files
//!
//! These are `Format` errors:
//!
//! - An IPC stream without its end marker, which may have been cut between two record batches. The error
//!   comes after the rows that are there. For a writer that leaves the marker out, as the format allows,
//!   use `Reader::allow_missing_end_marker()`. That is an `Invalid` error if no input is a stream.
//! - A file that holds a second IPC stream after the first. `Reader::ipc_stream` stops at the marker,
//!   and leaves the rest to you.
//! - A Parquet page that fails its checksum. pyarrow writes checksums with `write_page_checksum=True`,
//!   and our writer writes none.
//! - A Parquet file with fewer rows than its footer counts, for the file or by row group.
//! - IPC data of another byte order than the machine's.
//!
//! # Copies and memory
//!
//! A batch and its record batch share their numbers, in both directions, so scalar and fixed-shape
//! numeric tensors convert in constant time. Rows share them too: a row that you keep holds its whole
//! batch in memory. Statics, variable shapes and row splits cost a few bytes a row. These are copied:
//!
//! - bools, strings, dictionaries, runs and views;
//! - tensors that are permuted, `shared`, cast or widened, or whose rows are not axis 0;
//! - the tensors in a batch's `Vec` or map, if it has several;
//! - a shuffled batch, and one with a sparse or `custom_batch` part, which is stored as its unstacked
//!   rows.
//!
//! | what | holds in memory |
//! |---|---|
//! | a reader | one batch (1024 rows by default), the file's footer, and one Parquet page for each column or one IPC record batch. A large Parquet batch is decoded in parts, and briefly held twice. |
//! | a shuffle | its buffer, one batch, the footers of up to 32 files, and the pages or the record batch of 8 groups. An IPC record batch stays whole while the buffer has any of its rows. |
//! | threads | as many rows again as the shuffle's buffer, or else 2048; in an IPC file, their record batches |
//! | `padded` | beside that, the neighbours of a batch's first rows while the next buffer is filled |
//! | a shuffled row that you keep | up to 1024 of its neighbours, or its IPC record batch |
//! | a writer | one batch, and one Parquet row group, which ends at 4 MiB (`row_group_bytes`) |
//!
//! A reader's time follows the rows that it gives, however large their record batch is. Shuffled batches
//! are slower if files store a column in different Arrow types, or an IPC file has dictionaries, runs or
//! list views.
//!
//! In a dictionary, a run or a view, a few bytes can stand for gigabytes. Only one batch is expanded at
//! a time, and `rows()` copies a static string only for the row that it gives. If the system lacks the
//! memory, the error is `Limit`, and a smaller `batch_size` may work. In Parquet the amount is estimated
//! from the footer, so one page or row that is far larger than the others can still abort the process.
//!
//! One column of one batch holds at most 2³¹ − 1 list items or bytes of text; more is `Limit`.
//!
//! # Threads
//!
//! With the `rayon` feature, idle threads of rayon's pool decode Parquet and IPC files while your loop
//! works. A shuffle decodes its 8 groups side by side, up to one buffer ahead. Without a shuffle,
//! `padded` decodes up to 2048 rows ahead on one thread, and `rows()` and `batches()` use none.
//!
//! Rows and errors come in the same order with any number of threads. The calling thread decodes
//! whatever no other has begun, so a read finishes even if the pool is blocked, and dropping it waits
//! for nothing. With a pool of one, or without the feature, nothing is read ahead.

mod columns;
mod decode;
mod elements;
mod encode;
mod foreign;
mod io;
mod labels;
mod leaves;
mod memory;
mod metadata;
mod nested;
mod plan;
mod row_axis;
mod spelling;

pub use arrow_array::RecordBatch;
pub use arrow_schema::SchemaRef;

pub use self::columns::Columns;
use self::decode::Decoder;
pub use self::io::{
    Compression, DataFile, DataSetBatches, DataSetPaddedBatches, DataSetRows, Reader, WriteOptions,
    Writer,
};
use self::plan::Column;
use self::row_axis::Described;
use crate::base::error::Result;
use crate::field::{Field, TypeSpec, exact_spec, spec_of};
use crate::spec::Labels;

/// The Arrow schema for rows that fit `spec`.
///
/// # Errors
///
/// If Arrow cannot hold a field: a tensor of unknown rank or dtype; `bf16`, 8-bit float or complex
/// elements; a 128-bit integer; an opaque field without a default; a recursive type; or two fields
/// with one column name.
pub fn schema<S: TypeSpec>(spec: &S) -> Result<SchemaRef> {
    let root = Column::plan(
        S::__value_type(),
        &[spec.erase().labelled(Labels::None)],
        Described::Row,
    )?;
    encode::schema(&root, encode::Style::TensorTypes)
}

/// A record batch with one row for each value, under the narrowest schema that holds them all.
///
/// For one schema across several record batches, use [`Columns`].
///
/// # Errors
///
/// As for [`schema`] and [`Columns::to_record_batch`].
pub fn to_record_batch<'a, T: Field>(
    values: impl IntoIterator<Item = &'a T>,
) -> Result<RecordBatch> {
    let values: Vec<&T> = values.into_iter().collect();
    let specs: Vec<_> = values
        .iter()
        .map(|value| exact_spec(value.__node()))
        .collect();
    Columns::plan(&specs, Described::Row)?.to_record_batch(values)
}

/// A record batch with one row for each row of `batch`, sharing the memory of its numbers.
///
/// # Errors
///
/// As for [`schema`] and [`Columns::batch_to_record_batch`].
pub fn batch_to_record_batch<T: Field>(batch: &T) -> Result<RecordBatch> {
    if Column::of::<T>(&[], Described::Row)?.batches_its_own_way() {
        return to_record_batch(&columns::unstacked(batch)?);
    }
    Columns::for_batches(&spec_of(batch))?.batch_to_record_batch(batch)
}

/// One value for each row. Their tensors share the record batch's memory.
///
/// # Errors
///
/// For the first row with a missing column, a null outside an `Option`, another dtype or a wrong
/// length, or that fails its type's checks. The error names the row and the path.
pub fn from_record_batch<T: Field>(table: &RecordBatch) -> Result<Vec<T>> {
    let rows = Decoder::for_table::<T>(table, Described::Row)?.all_rows(table);
    rows.map_err(|fault| fault.among(0..table.num_rows()))
}

/// All the rows as one batched value: what [`batch::stack`](crate::batch::stack) makes of them, but
/// sharing the record batch's memory.
///
/// # Errors
///
/// As for [`from_record_batch`], and if rows differ in a shape, a static value or their structure.
pub fn batch_from_record_batch<T: Field>(table: &RecordBatch) -> Result<T> {
    Decoder::for_table::<T>(table, Described::Batch)?.batch(table, 0)
}
