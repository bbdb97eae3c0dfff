//! Record batches to values. Every value is built by its own type, so it passes that type's checks.

mod arrays;
mod rows;
mod source;
mod tensors;
mod view;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::Field as ArrowField;

use self::arrays::Plain;
use self::rows::Rows;
use self::source::Cursor;
use self::view::View;
use super::metadata::check_version;
use super::plan::{Column, Subject};
use crate::batch;
use crate::error::{Error, Result};
use crate::field::Field;
use crate::spec::{AnySpec, Labels};
use crate::tensor::reserve;

/// How to read one type.
pub(super) struct Decoder {
    root: Column,
    /// Whether the shapes in `root` come from a spec, and so are not among the type's own checks.
    strict: bool,
}

impl Decoder {
    /// `spec` is that of one row. Without it, `subject` says what the type's patterns are to describe.
    pub(super) fn new<T: Field>(spec: Option<&AnySpec>, subject: Subject) -> Result<Self> {
        let specs = Vec::from_iter(spec.map(|spec| spec.labelled(Labels::None)));
        let mut root = Column::plan(Some(T::__describe()), &specs, Subject::Row)?;
        if spec.is_none() && subject == Subject::Batch && !root.batches_its_own_way() {
            root = Column::plan(Some(T::__describe()), &specs, subject)?;
        }
        Ok(Self { root, strict: spec.is_some() })
    }

    pub(super) fn root(&self) -> &Column {
        &self.root
    }

    /// Each row's value or error. Errors count rows from `first_row`.
    pub(super) fn rows<'a, T: Field>(
        &'a self,
        table: &RecordBatch,
        first_row: usize,
    ) -> Result<impl ExactSizeIterator<Item = Result<T>> + use<'a, T>> {
        let view = self.bind(table)?;
        Ok((0..table.num_rows()).map(move |row| {
            self.build(&view, row..row + 1, false).map_err(|(error, _)| in_row(error, first_row + row))
        }))
    }

    pub(super) fn all_rows<T: Field>(&self, table: &RecordBatch, first_row: usize) -> Result<Vec<T>> {
        let mut values = reserve(table.num_rows())?;
        self.rows(table, first_row)?.try_for_each(|value| value.map(|value| values.push(value)))?;
        Ok(values)
    }

    pub(super) fn batch<T: Field>(&self, table: &RecordBatch, first_row: usize) -> Result<T> {
        if self.root.batches_its_own_way() {
            let rows = self.all_rows::<T>(table, first_row)?;
            return batch::stack(&rows).map_err(|error| error.context(format_args!("rows from {first_row}")));
        }
        let (view, count) = (self.bind(table)?, table.num_rows());
        self.build(&view, 0..count, true).map_err(|(error, odd_row)| {
            // A row that is wrong by itself is the better culprit: the first may be the odd one out.
            let alone =
                (0..count).find_map(|row| Some((self.build::<T>(&view, row..row + 1, true).err()?.0, row)));
            match (alone, odd_row) {
                (Some((error, row)), _) => in_row(error, first_row + row),
                (None, Some(row)) => in_row(error, first_row + row),
                (None, None) => error.context(format_args!("rows {first_row}..{}", first_row + count)),
            }
        })
    }

    fn bind(&self, table: &RecordBatch) -> Result<View<'_>> {
        check_version(table.schema_ref())?;
        let array = StructArray::from(table.clone());
        let field = Arc::new(ArrowField::new("", array.data_type().clone(), false));
        Ok(View::root(&self.root, &Plain { field, array: Arc::new(array) }))
    }

    fn build<T: Field>(
        &self,
        view: &View<'_>,
        run: Range<usize>,
        batched: bool,
    ) -> Result<T, (Error, Option<usize>)> {
        let odd_row = Cell::new(None);
        let rows = Rows { runs: &[run], batched, odd_row: &odd_row };
        T::__build(&mut Cursor { view, rows, strict: self.strict }).map_err(|error| (error, odd_row.get()))
    }
}

#[cold]
pub(super) fn in_row(error: Error, row: usize) -> Error {
    error.context(format_args!("row {row}"))
}
