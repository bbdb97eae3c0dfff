//! The column of a tensor, in whichever form it is stored.

use std::borrow::Cow;
use std::cell::Cell;

use arrow_array::Array;
use arrow_schema::DataType;

use super::arrays::Plain;
use super::entries::{ColumnEntries, no_rows};
use super::lists::{DimList, Lists};
use super::variable::VariableTensors;
use crate::base::dtype::DType;
use crate::base::error::{ErrorKind, Result};
use crate::batch::pad::ItemColumn;
use crate::field::{OwnedLeaf, wrong_shape};
use crate::formats::arrow::plan::TensorColumn;
use crate::formats::arrow::row_axis::RowAxis;
use crate::spec::{Layout, TensorShape};
use crate::tensor::{DimVec, check_rank};

pub(super) struct TensorView {
    column: TensorColumn,
    form: TensorForm,
    /// The declared dtype and the column's, if [`read`](Self::read) would cast one to the other.
    pub(super) dtype_mismatch: Option<(DType, DType)>,
    /// Then its rows are all alike, and there may be any number of them.
    takes_no_bytes: bool,
}

enum TensorForm {
    Nested(Box<Lists>),
    Variable(Box<VariableTensors>),
    /// Indices, values and dense shape.
    Sparse(Box<[Lists; 3]>),
}

impl TensorView {
    pub(super) fn bind(column: &TensorColumn, plain: &Plain) -> Result<Self> {
        let form = match (column.layout, plain.array.data_type()) {
            (Layout::Sparse, _) => {
                let part = |name, dtype| Lists::bind(&plain.child(name)?, dtype);
                let index = Some(DType::I64);
                TensorForm::Sparse(Box::new([
                    part("indices", index)?,
                    part("values", column.dtype)?,
                    part("dense_shape", index)?,
                ]))
            }
            // Spark drops the extension type and keeps the struct.
            (Layout::Dense, DataType::Struct(_)) => {
                TensorForm::Variable(VariableTensors::bind(plain, column.dtype)?.into())
            }
            _ => TensorForm::Nested(Lists::bind(plain, column.dtype)?.into()),
        };
        match (&column.labels, &form) {
            (Some(labels), TensorForm::Nested(lists)) => {
                labels.check(lists.levels.len().saturating_sub(1), &lists.block)?
            }
            (Some(labels), TensorForm::Variable(tensors)) => labels.check(0, &tensors.ty)?,
            _ => {}
        }
        Ok(Self {
            column: column.clone(),
            dtype_mismatch: match &form {
                TensorForm::Nested(lists) => lists.dtype_mismatch(),
                TensorForm::Variable(tensors) => tensors.data.dtype_mismatch(),
                TensorForm::Sparse(parts) => parts.iter().find_map(Lists::dtype_mismatch),
            },
            form,
            takes_no_bytes: plain.array.get_buffer_memory_size() == 0,
        })
    }

    /// With `strict`, a row must have the column's shape; otherwise that is left to the type's
    /// checks.
    pub(super) fn read(&self, rows: &ColumnEntries<'_>, strict: bool) -> Result<OwnedLeaf> {
        if !rows.batched {
            return self.as_stored(rows, strict);
        }
        if self.column.axis.is_whole() {
            return self.shared(rows, strict);
        }
        match self.as_stored(rows, strict)? {
            OwnedLeaf::Host(tensor) => self.column.axis.put_in_place(tensor).map(OwnedLeaf::Host),
            parts => Ok(parts),
        }
    }

    /// Adds the tensor of one row to `column`, without a copy if it is stored as it is read. `None` for a
    /// fault, and unless it is dense and a batch has its rows first.
    pub(super) fn lend<'a>(&'a self, row: usize, column: &mut ItemColumn<'a>) -> Option<()> {
        if self.column.layout != Layout::Dense || self.column.axis != RowAxis::FIRST {
            return None;
        }
        let rows = ColumnEntries {
            runs: std::iter::once(row..row + 1).collect(),
            batched: false,
            odd_row: &Cell::new(None),
        };
        let hint = &self.column.row_shape;
        let stored = match &self.form {
            TensorForm::Nested(lists) => lists.locate(&rows, hint).ok()?,
            TensorForm::Variable(tensors) => tensors.locate(&rows, hint).ok()?,
            TensorForm::Sparse(_) => return None,
        };
        if let Some((elements, start)) = stored.in_place() {
            column.push(DimVec::new(&stored.dims), Cow::Borrowed(elements), start);
        } else {
            let tensor = stored.read().ok()?;
            column.push(DimVec::new(tensor.dims()), Cow::Owned(tensor), 0);
        }
        Some(())
    }

    /// The tensor that each row has a copy of.
    fn shared(&self, rows: &ColumnEntries<'_>, strict: bool) -> Result<OwnedLeaf> {
        let alone = |index| {
            self.as_stored(
                &ColumnEntries {
                    batched: false,
                    ..rows.at([index])
                },
                strict,
            )
        };
        let mut indices =
            rows.indices()
                .enumerate()
                .take(if self.takes_no_bytes { 1 } else { usize::MAX });
        let first = alone(indices.next().ok_or_else(no_rows)?.1)?;
        for (row, index) in indices {
            if !are_identical(&first, &alone(index)?) {
                return Err(rows.differs(
                    row,
                    ErrorKind::Invalid,
                    "the same `shared` tensor",
                    "another",
                ));
            }
        }
        Ok(first)
    }

    /// A batch has its rows on axis 0 here.
    fn as_stored(&self, rows: &ColumnEntries<'_>, strict: bool) -> Result<OwnedLeaf> {
        let (hint, batch_axes) = (&self.column.row_shape, usize::from(rows.batched));
        let check = |dims: &[usize]| {
            let row = &dims[batch_axes..];
            if strict && !self.column.shape.admits(row) {
                return Err(wrong_shape(&self.column.shape, &TensorShape::of_dims(row)));
            }
            Ok(())
        };
        let tensor = match (&self.form, self.column.layout) {
            (TensorForm::Nested(lists), Layout::Ragged(_)) => {
                let (parts, dims) = lists.ragged(rows, &self.column)?;
                return check(&dims).map(|()| OwnedLeaf::Parts(parts));
            }
            (TensorForm::Nested(lists), _) => lists.dense(rows, hint)?,
            (TensorForm::Variable(tensors), _) => tensors.locate(rows, hint)?.read()?,
            (TensorForm::Sparse(parts), _) => {
                let any = TensorShape::unknown();
                let (values, shape) = (parts[1].dense(rows, &any)?, parts[2].dense(rows, &any)?);
                let dims: DimList = shape
                    .as_slice::<i64>()?
                    .iter()
                    .map(|&size| size as usize)
                    .collect();
                check_rank(dims.len()).and_then(|()| check(&dims))?;
                let indices =
                    parts[0].dense(rows, &TensorShape::from([values.len(), dims.len()]))?;
                return Ok(OwnedLeaf::Parts(vec![indices, values, shape]));
            }
        };
        check(tensor.dims()).map(|()| OwnedLeaf::Host(tensor))
    }
}

fn are_identical(a: &OwnedLeaf, b: &OwnedLeaf) -> bool {
    match (a, b) {
        (OwnedLeaf::Host(a), OwnedLeaf::Host(b)) => a.is_identical_to(b),
        (OwnedLeaf::Parts(a), OwnedLeaf::Parts(b)) => {
            a.iter().zip(b).all(|(a, b)| a.is_identical_to(b))
        }
        _ => false,
    }
}
