//! Casting a column's elements, unless that changes what they mean.

use std::sync::OnceLock;

use crate::base::dtype::DType;
use crate::base::error::{ErrorKind, Result};
use crate::tensor::{DynTensor, check_meaning};

/// The cast of one column of one record batch.
pub(super) struct ColumnCast {
    pub(super) dtype: DType,
    /// Whether the column as a whole would lose its meaning. One row cannot tell: a price may
    /// happen to be whole, and one probability among many to be tiny.
    is_lossy: OnceLock<bool>,
}

impl ColumnCast {
    pub(super) fn to(dtype: DType) -> Self {
        Self {
            dtype,
            is_lossy: OnceLock::new(),
        }
    }

    /// `part` has some of the elements of `column`.
    pub(super) fn apply(&self, part: &DynTensor, column: &DynTensor) -> Result<DynTensor> {
        let cast = part.cast(self.dtype)?;
        let is_lossy = || {
            column
                .cast(self.dtype)
                .and_then(|all| check_meaning(column, &all))
                .is_err()
        };
        match check_meaning(part, &cast) {
            Err(error) if !part.dtype().is_float() || *self.is_lossy.get_or_init(is_lossy) => {
                Err(error.with_kind(ErrorKind::DType))
            }
            _ => Ok(cast),
        }
    }
}
