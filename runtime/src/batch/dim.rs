//! The dim that a call works along.

use crate::base::error::Result;
use crate::spec::DimCursor;

#[derive(Clone, Copy)]
pub(super) enum BatchDim<'n> {
    Rows,
    Named(&'n str),
}

impl BatchDim<'_> {
    /// Its axis in the tensor here, which has this rank.
    #[inline]
    pub(super) fn axis(self, at: DimCursor<'_>, rank: usize) -> Result<Option<usize>> {
        match self {
            Self::Rows => at.row_axis(rank),
            Self::Named(name) => at.axis_named(name, rank),
        }
    }

    /// Whether it is the length of the container here.
    #[inline]
    pub(super) fn is_length(self, at: DimCursor<'_>) -> Result<bool> {
        match self {
            Self::Rows => Ok(at.has_entries()),
            Self::Named(name) => at.is_length(name),
        }
    }

    /// Whether a `TensorShape` or a `custom_batch` type here has it. They know only of rows.
    #[inline]
    pub(super) fn is_rows_of(self, at: DimCursor<'_>) -> bool {
        matches!(self, Self::Rows) && !at.is_whole()
    }
}
