//! The columns of one type, and the way into them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::encode::{self, Cell, Style, fit};
use super::foreign::in_row;
use super::plan::Column;
use super::row_axis::Described;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::batch;
use crate::field::{Field, TypeSpec, check_again};
use crate::spec::{AnySpec, Labels};
use crate::tensor::reserve;

/// The Arrow columns of a type: one schema for all the record batches and files of a data set.
///
/// The type gives the structure, and a spec gives each tensor's dtype and shape. What else the spec
/// fixes, such as a static value or a length, is left free in the columns.
///
/// If the rows are a plain name, as in `[layers, batch, hidden]`, every value is a batch. Write it with
/// `for_batches` and `write_batch`, and read it with `batches()`. To store each whole value as one row
/// instead, use `declared`, `write` and `rows()`. A type without rows can be stored only that way.
///
/// A tensor in an enum's variant takes no `shape`. Declare it in a struct that the variant holds, or
/// give `new` a spec that has each such variant.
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
    style: Style,
    /// Whether there is a `bf16` tensor, and `portable` has yet to be called. The schema is then
    /// that to come.
    awaits_portable: bool,
    values: PhantomData<fn(&T)>,
}

impl<T: Field> Columns<T> {
    /// The columns for rows that fit `spec`.
    ///
    /// # Errors
    ///
    /// As for [`schema`](super::schema). A `bf16` tensor is refused later, by the first use of
    /// columns that were not made [`portable`](Self::portable).
    pub fn new(spec: &T::Spec) -> Result<Self> {
        Self::plan(&[spec.erase().labelled(Labels::None)], Described::Row)
    }

    /// The columns for what the type declares. The `..` that `rows` names, or else a pattern's
    /// leading one, is the batch, so a row has no axes there.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn declared() -> Result<Self> {
        Self::plan(&[], Described::Row)
    }

    /// The columns for the rows of batches that fit `spec`. This also serves a type that is always
    /// a batch, such as one declared `[batch, 3]`.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and if a tensor has no axis for the rows.
    pub fn for_batches(spec: &T::Spec) -> Result<Self> {
        if Column::of::<T>(&[], Described::Row)?.batches_its_own_way() {
            return Self::new(&spec.unbatched()?);
        }
        Self::plan(&[spec.erase().labelled(Labels::None)], Described::Batch)
    }

    pub(super) fn plan(specs: &[AnySpec], subject: Described) -> Result<Self> {
        let root = Column::of::<T>(specs, subject)?;
        let awaits_portable = root.any_within(&is_bf16);
        let style = if awaits_portable {
            Style::Portable
        } else {
            Style::TensorTypes
        };
        let schema = encode::schema(&root, style)?;
        Ok(Self {
            root: Arc::new(root),
            schema,
            style: Style::TensorTypes,
            awaits_portable,
            values: PhantomData,
        })
    }

    /// The same columns for tools without tensor types, such as polars, DuckDB and Spark: a tensor
    /// is plain nested lists, `f16` and `bf16` are `float`, and a map is a list of its entries.
    ///
    /// They read back into the same type, with [`Reader::cast`](super::Reader::cast) for 16-bit
    /// floats. Lists cannot show a size after an axis of size 0. So a tensor such as `[0, 3]` is
    /// refused when it is written, unless its field declares the 3.
    ///
    /// ```
    /// use extype::arrow::Columns;
    /// use extype::{Tensor, bf16, spec_of};
    ///
    /// let matrix = Tensor::<bf16>::zeros([2, 3])?;
    /// let columns = Columns::<Tensor<bf16>>::new(&spec_of(&matrix))?.portable()?;
    /// let column = columns.schema().field(0).data_type().to_string();
    /// assert_eq!(column, "List(non-null List(non-null Float32))");
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a tensor has more than 16 axes, or if only the spec gives a 16-bit float dtype, or the size
    /// of a ragged tensor's dense axis.
    pub fn portable(self) -> Result<Self> {
        let schema = encode::schema(&self.root, Style::Portable)?;
        Ok(Self {
            schema,
            style: Style::Portable,
            awaits_portable: false,
            ..self
        })
    }

    /// Refuses `bf16` in columns that are not portable.
    pub(super) fn check_ready(&self) -> Result<()> {
        if self.awaits_portable {
            let refusal = encode::schema(&self.root, self.style);
            refusal.map_err(|error| error.hint("`Columns::portable` stores it as `float`"))?;
        }
        Ok(())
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
    pub fn to_record_batch<'a>(
        &self,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Result<RecordBatch> {
        self.check_ready()?;
        let values: Vec<&T> = values.into_iter().collect();
        for (row, value) in values.iter().enumerate() {
            self.fit(value, row)?;
        }
        self.encode_rows(values)
    }

    /// A record batch with one row for each row of `batch`, sharing the memory of its numbers.
    ///
    /// # Errors
    ///
    /// As for [`to_record_batch`](Self::to_record_batch), and if the tensors disagree on the number
    /// of rows.
    pub fn batch_to_record_batch(&self, batch: &T) -> Result<RecordBatch> {
        self.check_ready()?;
        if self.root.batches_its_own_way() {
            return self.to_record_batch(&unstacked(batch)?);
        }
        check_again(batch.__erased())?;
        let cell = Cell::of_batch(batch.__node(), batch::len(batch)?);
        fit(&self.root, batch.__node(), true, self.style)?;
        encode::record_batch(&self.root, &self.schema, vec![cell], self.style)
    }

    /// Roughly the bytes of one row, if the columns can hold it.
    pub(super) fn fit(&self, value: &T, row: usize) -> Result<usize> {
        check_again(value.__erased())
            .and_then(|()| fit(&self.root, value.__node(), false, self.style))
            .map_err(|error| in_row(error, row))
    }

    /// The values have passed [`fit`](Self::fit).
    pub(super) fn encode_rows<'a>(
        &self,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Result<RecordBatch> {
        let cells = values.into_iter().map(|value| Cell::of_row(value.__node()));
        encode::record_batch(&self.root, &self.schema, cells.collect(), self.style)
    }
}

fn is_bf16(column: &Column) -> bool {
    matches!(column, Column::Tensor(tensor) if tensor.dtype == Some(DType::BF16))
}

/// The rows of a batch. Their list is asked for first, since a batch without elements can have any
/// number.
pub(super) fn unstacked<T: Field>(batch: &T) -> Result<Vec<T>> {
    check_again(batch.__erased())?;
    let mut rows = reserve(batch::len(batch)?)?;
    for row in batch::unstack(batch) {
        rows.push(row?);
    }
    Ok(rows)
}

impl<T> Clone for Columns<T> {
    fn clone(&self) -> Self {
        Self {
            root: self.root.clone(),
            schema: self.schema.clone(),
            ..*self
        }
    }
}

impl<T> fmt::Debug for Columns<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Columns")
            .field(self.schema.fields())
            .finish()
    }
}
