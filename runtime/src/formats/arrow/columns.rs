//! The columns of one type, and the way into them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::decode::in_row;
use super::encode::{self, Cell, fit};
use super::plan::{Column, Subject};
use crate::batch::{self, RowUse};
use crate::error::Result;
use crate::field::{Field, TypeSpec};
use crate::spec::{AnySpec, Labels};
use crate::tensor::reserve;

/// The Arrow columns of a type: one schema for all the record batches and files of a data set.
///
/// The type gives the structure, and a spec gives each tensor's dtype and shape. What else the spec
/// fixes, such as a static value or a length, is left free in the columns.
///
/// ```
/// use extype::arrow::Columns;
/// use extype::{ExtensionType, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Tokens {
///     #[extype(shape = [batch @ .., seq])]
///     ids: Tensor<i64>,
/// }
///
/// let columns = Columns::<Tokens>::declared()?;
/// assert_eq!(columns.schema().field(0).extension_type_name(), Some("arrow.variable_shape_tensor"));
///
/// let rows = [Tokens::new(Tensor::from([7, 8, 9]))?, Tokens::new(Tensor::from([5]))?];
/// assert_eq!(columns.to_record_batch(&rows)?.num_rows(), 2);
/// # Ok::<(), extype::Error>(())
/// ```
pub struct Columns<T> {
    root: Arc<Column>,
    schema: SchemaRef,
    values: PhantomData<fn(&T)>,
}

impl<T: Field> Columns<T> {
    /// The columns for rows that fit `spec`.
    ///
    /// # Errors
    ///
    /// As for [`schema`](super::schema).
    pub fn new(spec: &T::Spec) -> Result<Self> {
        Self::plan(&[spec.erase().labelled(Labels::None)], Subject::Row)
    }

    /// The columns for what the type declares. A pattern's leading `..` is the batch, so a row has no
    /// axes there.
    ///
    /// # Errors
    ///
    /// As for [`schema`](super::schema).
    pub fn declared() -> Result<Self> {
        Self::plan(&[], Subject::Row)
    }

    /// The columns for the rows of batches that fit `spec`. This also serves a type that is always a
    /// batch, such as one declared `[batch, 3]`.
    ///
    /// # Errors
    ///
    /// As for [`schema`](super::schema), and if a tensor has no axis for the rows.
    pub fn for_batches(spec: &T::Spec) -> Result<Self> {
        if Column::plan(Some(T::__describe()), &[], Subject::Row)?.batches_its_own_way() {
            return Self::new(&spec.unbatched()?);
        }
        Self::plan(&[spec.erase().labelled(Labels::None)], Subject::Batch)
    }

    pub(super) fn plan(specs: &[AnySpec], subject: Subject) -> Result<Self> {
        let root = Column::plan(Some(T::__describe()), specs, subject)?;
        Ok(Self { schema: encode::schema(&root)?, root: Arc::new(root), values: PhantomData })
    }

    /// The schema of every record batch that these columns make.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// A record batch with one row for each value.
    ///
    /// # Errors
    ///
    /// If a tensor has another dtype or shape than its column, an opaque field differs from its
    /// default, or a column of lists or strings would pass 2³¹ − 1 elements.
    pub fn to_record_batch<'a>(&self, values: impl IntoIterator<Item = &'a T>) -> Result<RecordBatch> {
        let values: Vec<&T> = values.into_iter().collect();
        values.iter().enumerate().try_for_each(|(row, value)| self.fit(value, row).map(drop))?;
        self.encode_rows(values)
    }

    /// A record batch with one row for each row of `batch`, sharing the memory of its numbers.
    ///
    /// # Errors
    ///
    /// As for [`to_record_batch`](Self::to_record_batch), and if the tensors disagree on the number of rows.
    pub fn batch_to_record_batch(&self, batch: &T) -> Result<RecordBatch> {
        if self.root.batches_its_own_way() {
            return self.to_record_batch(&unstacked(batch)?);
        }
        let cell = Cell { node: Some(batch.__node()), rows: Some(0..RowUse::Slice.len(batch.__node())?) };
        fit(&self.root, batch.__node(), true)?;
        encode::record_batch(&self.root, &self.schema, &[cell])
    }

    /// Roughly the bytes of one row, if the columns can hold it.
    pub(super) fn fit(&self, value: &T, row: usize) -> Result<usize> {
        fit(&self.root, value.__node(), false).map_err(|error| in_row(error, row))
    }

    /// The values have passed [`fit`](Self::fit).
    pub(super) fn encode_rows<'a>(&self, values: impl IntoIterator<Item = &'a T>) -> Result<RecordBatch> {
        let cells = values.into_iter().map(|value| Cell { node: Some(value.__node()), rows: None });
        encode::record_batch(&self.root, &self.schema, &cells.collect::<Vec<_>>())
    }
}

/// The rows of a batch. Their list is asked for first, since a batch without elements can have any number.
pub(super) fn unstacked<T: Field>(batch: &T) -> Result<Vec<T>> {
    let mut rows = reserve(RowUse::Slice.len(batch.__node())?)?;
    for row in batch::unstack(batch) {
        rows.push(row?);
    }
    Ok(rows)
}

impl<T> Clone for Columns<T> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), schema: self.schema.clone(), values: PhantomData }
    }
}

impl<T> fmt::Debug for Columns<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Columns").field(self.schema.fields()).finish()
    }
}
