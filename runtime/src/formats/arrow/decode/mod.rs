//! Record batches to values. Every value is built by its own type, so it passes that type's checks.

mod arrays;
mod dtypes;
mod encodings;
mod named_dims;
mod rows;
mod source;
mod tensors;
mod view;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::Field as ArrowField;

use self::arrays::Plain;
pub(super) use self::dtypes::OtherDtype;
use self::dtypes::static_dtype;
use self::named_dims::NamedDims;
use self::source::{Place, Table};
use self::view::{Binder, View};
use super::memory::{LARGE, check_room, table_bytes};
use super::metadata::{check_version, is_ours};
use super::plan::{Column, Subject};
use crate::base::dtype::DType;
use crate::base::error::{Error, Result, bail};
use crate::batch;
use crate::field::Field;
use crate::spec::{AnySpec, Labels, Layout};
use crate::tensor::reserve;

/// How to read one type.
pub(super) struct Decoder {
    root: Column,
    /// Whether the shapes in `root` come from a spec, and so are not among the type's own checks.
    strict: bool,
    named_dims: Option<NamedDims>,
    other_dtype: OtherDtype,
}

impl Decoder {
    /// `spec` is that of one row. Without it, `subject` says what the type's patterns are to describe.
    pub(super) fn new<T: Field>(
        spec: Option<&AnySpec>,
        subject: Subject,
        other_dtype: OtherDtype,
    ) -> Result<Self> {
        let specs = Vec::from_iter(spec.map(|spec| spec.labelled(Labels::None)));
        let mut root = Column::plan(Some(T::__describe()), &specs, Subject::Row)?;
        if subject == Subject::Batch && !root.batches_its_own_way() {
            let subject = if spec.is_some() {
                Subject::RowOfBatch
            } else {
                Subject::Batch
            };
            root = Column::plan(Some(T::__describe()), &specs, subject)?;
        }
        if other_dtype == OtherDtype::Cast && !root.any_within(&can_be_cast_to) {
            bail!(
                Invalid,
                "`cast` has no dtype to convert to; declare one, or give a `row_spec` that has one"
            );
        }
        Ok(Self {
            root,
            strict: spec.is_some(),
            named_dims: spec.and_then(NamedDims::of),
            other_dtype,
        })
    }

    pub(super) fn root(&self) -> &Column {
        &self.root
    }

    pub(super) fn rows<T: Field>(&self, table: &RecordBatch) -> Result<Values<T>> {
        Ok(Values {
            table: self.bind(table)?,
            value: PhantomData,
        })
    }

    pub(super) fn all_rows<T: Field>(&self, table: &RecordBatch) -> Result<Vec<T>> {
        self.bind(table)?
            .all_rows(table.num_rows())
            .map_err(|fault| match fault.row {
                Some(row) => in_row(fault.error, row),
                None => fault.error,
            })
    }

    /// Adjacent rows as a batch. Errors count rows from `first_row`.
    pub(super) fn batch<T: Field>(&self, table: &RecordBatch, first_row: usize) -> Result<T> {
        check_version(table.schema_ref())?;
        let batch = self.collate(table);
        batch.map_err(|Fault { error, row }| match row {
            Some(row) => in_row(error, first_row + row),
            None => error.context(format_args!(
                "rows {first_row}..{}",
                first_row + table.num_rows()
            )),
        })
    }

    /// The rows as a batch, if they are the rows that its type has.
    pub(super) fn collate<T: Field>(&self, table: &RecordBatch) -> Result<T, Fault> {
        let batch: T = self.join_rows(table)?;
        check_row_count(&batch, table.num_rows())?;
        Ok(batch)
    }

    fn join_rows<T: Field>(&self, table: &RecordBatch) -> Result<T, Fault> {
        let bound = self.bind(table)?;
        let count = table.num_rows();
        if self.root.batches_its_own_way() {
            return stacked(&bound.all_rows(count)?);
        }
        // Rows that take no bytes are all alike, and there may be any number of them.
        let mut suspects = 0..if table_bytes(table) == 0 {
            count.min(1)
        } else {
            count
        };
        if let Some(named_dims) = &self.named_dims {
            for row in suspects.clone() {
                // Whatever keeps a row from being built is for the batch to report.
                let alone = |batched| bound.build::<T>(row..row + 1, batched);
                let Ok(value) = alone(false).or_else(|_| alone(true)) else {
                    continue;
                };
                named_dims
                    .check(value.__node())
                    .map_err(|error| Fault::of_row(error, row))?;
            }
        }
        bound.build(0..count, true).map_err(|fault| {
            // A row that is wrong by itself is the better culprit: the first may be the odd one out.
            let alone = |row| {
                Some(Fault::of_row(
                    bound.build::<T>(row..row + 1, true).err()?.error,
                    row,
                ))
            };
            suspects.find_map(alone).unwrap_or(fault)
        })
    }

    fn bind(&self, table: &RecordBatch) -> Result<Bound> {
        check_version(table.schema_ref())?;
        let array: ArrayRef = Arc::new(StructArray::from(table.clone()));
        let field = Arc::new(ArrowField::new("", array.data_type().clone(), false));
        let view = Binder {
            is_ours: is_ours(table.schema_ref()),
        }
        .root(&self.root, &Plain::new(&field, &array)?);
        Ok(Bound {
            static_bytes: view.static_bytes(0..array.len()),
            view,
            strict: self.strict,
            named_dims: self.named_dims.clone(),
            other_dtype: self.other_dtype,
        })
    }
}

/// An error, and the row of its table that is to blame, if one is.
pub(super) struct Fault {
    pub(super) error: Error,
    pub(super) row: Option<usize>,
}

impl Fault {
    pub(super) fn of_row(error: Error, row: usize) -> Self {
        Self {
            error,
            row: Some(row),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}

/// If the rows do not stack, the culprit is the first that does not stack with row 0.
fn stacked<T: Field>(rows: &[T]) -> Result<T, Fault> {
    batch::stack(rows).map_err(|error| {
        let clashes = |row: &T| batch::stack(&[rows[0].clone(), row.clone()]).is_err();
        Fault {
            error,
            row: rows.iter().position(clashes),
        }
    })
}

/// Where no tensor has the name of a `len`, the type's own checks let a row have any number of entries.
fn check_row_count<T: Field>(batch: &T, rows: usize) -> Result<()> {
    match batch::count_rows(batch)? {
        Some(found) if found != rows => {
            bail!(
                Shape,
                "expected one entry for each of {rows} rows, found {found}"
            )
        }
        _ => Ok(()),
    }
}

fn can_be_cast_to(column: &Column) -> bool {
    match column {
        // Its indices are `i64`, whatever its values are.
        Column::Tensor(tensor) if tensor.layout == Layout::Sparse => true,
        Column::Tensor(tensor) => tensor.dtype.is_some_and(|dtype| dtype != DType::String),
        Column::Static(ty) => static_dtype(*ty).is_some(),
        _ => false,
    }
}

/// One record batch, matched with the plan.
struct Bound {
    view: View,
    strict: bool,
    named_dims: Option<NamedDims>,
    other_dtype: OtherDtype,
    /// What the static strings of all the rows would take.
    static_bytes: usize,
}

impl Bound {
    fn row<T: Field>(&self, row: usize) -> Result<T> {
        let value: T = self
            .build(row..row + 1, false)
            .map_err(|fault| fault.error)?;
        if let Some(named_dims) = &self.named_dims {
            named_dims.check(value.__node())?;
        }
        Ok(value)
    }

    fn all_rows<T: Field>(&self, count: usize) -> Result<Vec<T>, Fault> {
        let mut values = reserve(count)?;
        check_room(self.static_bytes)?;
        for row in 0..count {
            values.push(self.row(row).map_err(|error| Fault::of_row(error, row))?);
        }
        Ok(values)
    }

    fn build<T: Field>(&self, run: Range<usize>, batched: bool) -> Result<T, Fault> {
        if self.static_bytes >= LARGE {
            // A batch has the statics of its first row.
            let bytes = self.view.static_bytes(run.start..run.start + 1);
            check_room(bytes)?;
        }
        let odd_row = Cell::new(None);
        let mut table = Table {
            batched,
            odd_row: &odd_row,
            strict: self.strict,
            other_dtype: self.other_dtype,
        };
        T::__build(&mut table, &Place::root(&self.view, run)).map_err(|error| Fault {
            error,
            row: odd_row.get(),
        })
    }
}

/// The rows of one record batch, each built when it is asked for.
pub(super) struct Values<T> {
    table: Bound,
    value: PhantomData<fn() -> T>,
}

impl<T: Field> Values<T> {
    pub(super) fn get(&self, row: usize) -> Result<T> {
        self.table.row(row)
    }
}

#[cold]
pub(super) fn in_row(error: Error, row: usize) -> Error {
    error.context(format_args!("row {row}"))
}
