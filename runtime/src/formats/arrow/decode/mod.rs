//! Record batches to values. Every value is built by its own type, so it passes that type's checks.

mod arrays;
mod cast;
mod dtypes;
mod encodings;
mod entries;
mod lists;
mod named_dims;
mod padded;
mod source;
mod tensors;
mod transpose;
mod variable;
mod view;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::Field as ArrowField;

use self::arrays::Plain;
pub(super) use self::dtypes::OtherDtype;
use self::dtypes::is_number_or_bool;
use self::entries::{ColumnEntries, Runs};
use self::named_dims::NamedDims;
pub(super) use self::padded::ColumnPadder;
use self::source::{TableSource, ViewRows};
use self::view::{ColumnView, ViewBinder};
use super::foreign::in_row;
use super::memory::{LARGE, check_room, table_bytes};
use super::metadata::{check_version, is_ours};
use super::plan::Column;
use super::row_axis::Described;
use super::spelling::check_spelling;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result, bail};
use crate::batch;
use crate::field::Field;
use crate::spec::{AnySpec, Labels, Layout};
use crate::tensor::reserve;

/// How to read one type.
pub(super) struct Decoder {
    pub(super) root: Arc<Column>,
    /// Whether the shapes in `root` come from a spec, and so are not among the type's own checks.
    strict: bool,
    named_dims: Option<NamedDims>,
    other_dtype: OtherDtype,
}

/// One record batch, matched with a decoder's plan.
pub(super) struct BoundTable {
    view: ColumnView,
    /// What the static strings of all the rows would take.
    static_bytes: usize,
}

impl Decoder {
    /// `spec` is that of one row. Without it, `subject` says what the type's patterns are to
    /// describe.
    pub(super) fn new<T: Field>(
        spec: Option<&AnySpec>,
        subject: Described,
        other_dtype: OtherDtype,
    ) -> Result<Self> {
        let specs = Vec::from_iter(spec.map(|spec| spec.labelled(Labels::None)));
        let mut root = Column::of::<T>(&specs, Described::Row)?;
        if subject == Described::Batch && !root.batches_its_own_way() {
            root = Column::of::<T>(&specs, spec.map_or(subject, |_| Described::RowOfBatch))?;
        }
        if other_dtype == OtherDtype::Cast && !root.any_within(&can_be_cast_to) {
            bail!(
                Invalid,
                "`cast` has no dtype to convert to; declare one, or give a `row_spec` that has one"
            );
        }
        Ok(Self {
            root: root.into(),
            strict: spec.is_some(),
            named_dims: spec.and_then(NamedDims::of),
            other_dtype,
        })
    }

    /// For a record batch that no reader has checked.
    pub(super) fn for_table<T: Field>(table: &RecordBatch, subject: Described) -> Result<Self> {
        check_version(table.schema_ref())?;
        let decoder = Self::new::<T>(None, subject, OtherDtype::Refuse)?;
        check_spelling(table.schema_ref(), std::iter::empty(), &decoder.root).map(|()| decoder)
    }

    pub(super) fn bind(&self, table: &RecordBatch) -> BoundTable {
        let array: ArrayRef = Arc::new(StructArray::from(table.clone()));
        let field = ArrowField::new("", array.data_type().clone(), false).into();
        let binder = ViewBinder {
            is_ours: is_ours(table.schema_ref()),
        };
        let view = binder.bind(
            &self.root,
            &Plain {
                field,
                array,
                nulls: None,
            },
        );
        BoundTable {
            static_bytes: view.static_bytes(0..table.num_rows()),
            view,
        }
    }

    pub(super) fn row<T: Field>(&self, table: &BoundTable, row: usize) -> Result<T> {
        let value: T = self
            .build(table, row..row + 1, false)
            .map_err(|fault| fault.error)?;
        if let Some(named_dims) = &self.named_dims {
            named_dims.check(value.__node())?;
        }
        Ok(value)
    }

    pub(super) fn all_rows<T: Field>(&self, table: &RecordBatch) -> Result<Vec<T>, RowFault> {
        let bound = self.bind(table);
        let mut values = reserve(table.num_rows())?;
        check_room(bound.static_bytes)?;
        for row in 0..table.num_rows() {
            values.push(
                self.row(&bound, row)
                    .map_err(|error| RowFault::of_row(error, row))?,
            );
        }
        Ok(values)
    }

    /// Adjacent rows as a batch. Errors count rows from `first_row`.
    pub(super) fn batch<T: Field>(&self, table: &RecordBatch, first_row: usize) -> Result<T> {
        self.collate(table)
            .map_err(|fault| fault.among(first_row..first_row + table.num_rows()))
    }

    /// The rows as a batch, if they are the rows that its type has.
    pub(super) fn collate<T: Field>(&self, table: &RecordBatch) -> Result<T, RowFault> {
        let batch: T = match self.root.batches_its_own_way() {
            true => stacked(&self.all_rows(table)?)?,
            false => self.join_rows(table)?,
        };
        check_row_count(&batch, table.num_rows())?;
        Ok(batch)
    }

    fn join_rows<T: Field>(&self, table: &RecordBatch) -> Result<T, RowFault> {
        let (bound, count) = (self.bind(table), table.num_rows());
        let alone = |row, batched| self.build::<T>(&bound, row..row + 1, batched);
        // Rows that take no bytes are all alike, and there may be any number of them.
        let suspects = || {
            0..if table_bytes(table) == 0 {
                count.min(1)
            } else {
                count
            }
        };
        if let Some(named_dims) = &self.named_dims {
            for row in suspects() {
                // Whatever keeps a row from being built is for the batch to report.
                if let Ok(value) = alone(row, false).or_else(|_| alone(row, true)) {
                    named_dims
                        .check(value.__node())
                        .map_err(|error| RowFault::of_row(error, row))?;
                }
            }
        }
        self.build(&bound, 0..count, true).map_err(|fault| {
            // A row that is wrong by itself is the better culprit: the first may be the odd one
            // out.
            let own_fault = |row| Some(RowFault::of_row(alone(row, true).err()?.error, row));
            suspects().find_map(own_fault).unwrap_or(fault)
        })
    }

    fn build<T: Field>(
        &self,
        table: &BoundTable,
        run: Range<usize>,
        batched: bool,
    ) -> Result<T, RowFault> {
        if table.static_bytes >= LARGE {
            // A batch has the statics of its first row.
            check_room(table.view.static_bytes(run.start..run.start + 1))?;
        }
        let odd_row = &Cell::new(None);
        let rows = ColumnEntries {
            runs: Runs::from_buf([run]),
            batched,
            odd_row,
        };
        let mut source = TableSource {
            strict: self.strict,
            other_dtype: self.other_dtype,
            table: PhantomData,
        };
        T::__build(
            &mut source,
            &ViewRows {
                view: &table.view,
                rows,
            },
        )
        .map_err(|error| RowFault {
            error,
            row: odd_row.get(),
        })
    }
}

/// An error, and the row of its table that is to blame, if one is.
pub(super) struct RowFault {
    pub(super) error: Error,
    pub(super) row: Option<usize>,
}

impl RowFault {
    pub(super) fn of_row(error: Error, row: usize) -> Self {
        Self {
            error,
            row: Some(row),
        }
    }

    /// Names the row, or else all the table's, which have these numbers.
    pub(super) fn among(self, rows: Range<usize>) -> Error {
        match self.row {
            Some(row) => in_row(self.error, rows.start + row),
            None => self.error.context(format_args!("rows {rows:?}")),
        }
    }
}

impl From<Error> for RowFault {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}

/// If the rows do not stack, the culprit is the first that does not stack with row 0.
fn stacked<T: Field>(rows: &[T]) -> Result<T, RowFault> {
    batch::stack(rows).map_err(|error| {
        let clashes = |row: &T| batch::stack(&[rows[0].clone(), row.clone()]).is_err();
        RowFault {
            error,
            row: rows.iter().position(clashes),
        }
    })
}

/// Where no tensor has the name of a `len`, the type's own checks let a row have any number of
/// entries.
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
        Column::Static(ty) => is_number_or_bool(*ty),
        _ => false,
    }
}
