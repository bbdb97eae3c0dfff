//! Values as the rows of Arrow record batches, Parquet files and Arrow IPC streams.
//!
//! [`Writer`] and [`Reader`] stream whole data sets, and the functions here convert one record
//! batch. `docs/arrow.md` gives the column that each kind of field becomes.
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
