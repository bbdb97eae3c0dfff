//! The two ways to store tensors: under Arrow's tensor types, or as lists that any tool reads.

use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::formats::arrow::plan::{TensorColumn, declared_size};
use crate::tensor::show_dims;

/// Readers limit how deep a schema nests, and each axis is a level.
const HIGHEST_PORTABLE_RANK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    TensorTypes,
    Portable,
}

impl Style {
    /// The dtype of the column for these elements.
    pub(super) fn stored(self, dtype: DType) -> DType {
        match (self, dtype) {
            (Self::Portable, DType::F16 | DType::BF16) => DType::F32,
            _ => dtype,
        }
    }
}

pub(super) fn check_portable_rank(rank: usize) -> Result<()> {
    if rank > HIGHEST_PORTABLE_RANK {
        bail!(
            Limit,
            "expected at most {HIGHEST_PORTABLE_RANK} axes in a portable column, found {rank}"
        );
    }
    Ok(())
}

/// Only the type can tell a reader to narrow 16-bit floats again.
pub(super) fn check_dtype_is_kept(column: &TensorColumn, dtype: DType) -> Result<()> {
    let stored = Style::Portable.stored(dtype);
    if stored != dtype && !column.is_dtype_declared {
        bail!(
            DType,
            "portable columns store {dtype} as {stored}, and the type has no dtype to read it back \
             as; use a tensor type that has one, or cast it to {stored} first"
        );
    }
    Ok(())
}

/// An empty list holds no lists to show the sizes of later axes. A reader takes those from the
/// type, or as 0.
pub(super) fn check_dims_are_kept(column: &TensorColumn, dims: &[usize]) -> Result<()> {
    let Some(empty) = dims.iter().position(|&size| size == 0) else {
        return Ok(());
    };
    let read_back = |axis| declared_size(&column.declared_shape, axis, dims.len()).unwrap_or(0);
    if let Some(axis) = (empty + 1..dims.len()).find(|&axis| read_back(axis) != dims[axis]) {
        bail!(
            Shape,
            "portable lists would lose the size of axis {axis} of the empty shape {}; {}{ADVICE}",
            show_dims(dims),
            column.before_declaring()
        );
    }
    Ok(())
}

/// Among plain lists, only the type tells a dense axis from a ragged one. The dense ones start at
/// `first`.
pub(super) fn check_dense_axes_are_kept(column: &TensorColumn, first: usize) -> Result<()> {
    let rank = column.row_shape.len();
    if let Some(axis) =
        (first..rank).find(|&axis| declared_size(&column.declared_shape, axis, rank).is_none())
    {
        bail!(
            Shape,
            "portable lists would make the dense axis {axis} of {} ragged; {}{ADVICE}",
            column.row_shape,
            column.before_declaring()
        );
    }
    Ok(())
}

const ADVICE: &str = "put that size in the field's `shape`, or write without `portable`";
