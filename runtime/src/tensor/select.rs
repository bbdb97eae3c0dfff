//! Taking a part of a tensor.

use std::ops::{Bound, Range, RangeBounds};

use super::copy::{prefetch, uncached_bytes};
use super::{DimVec, DynTensor, Output, show_dims};
use crate::base::error::{Error, ErrorKind, Result, bail};

/// How many rows before their copy a gather asks for them.
const ROWS_AHEAD: usize = 4;

#[inline]
pub(crate) fn axis_size(dims: &[usize], axis: usize) -> Result<usize> {
    super::check_rank(dims.len())?;
    match dims.get(axis) {
        Some(&size) => Ok(size),
        None => bail!(
            Shape,
            "expected a tensor with an axis {axis}, found shape {}",
            show_dims(dims)
        ),
    }
}

#[inline]
pub(crate) fn check_index(index: usize, size: usize) -> Result<()> {
    if index >= size {
        return Err(out_of_range(index, size));
    }
    Ok(())
}

#[inline]
pub(crate) fn check_indices(indices: &[usize], size: usize) -> Result<()> {
    let Some(position) = indices.iter().position(|&index| index >= size) else {
        return Ok(());
    };
    Err(out_of_range(indices[position], size).context(format_args!("item {position}")))
}

/// The index of an element on each axis, from its row-major position.
pub(crate) fn unravel(mut position: usize, dims: &[usize]) -> Vec<usize> {
    let mut index = dims.to_vec();
    for slot in index.iter_mut().rev() {
        (position, *slot) = (position / *slot, position % *slot);
    }
    index
}

#[cold]
fn no_such_row(dims: &[usize], index: usize) -> Error {
    axis_size(dims, 0).map_or_else(|error| error, |rows| out_of_range(index, rows))
}

#[cold]
fn out_of_range(index: usize, size: usize) -> Error {
    Error::mismatch(
        ErrorKind::Index,
        format_args!("an index below {size}"),
        index,
    )
}

/// A range with both ends, where an open end stands for `size`. It is not checked.
#[inline]
pub(crate) fn close_range(range: impl RangeBounds<usize>, size: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    match range.end_bound() {
        Bound::Included(last) => start..last.saturating_add(1),
        Bound::Excluded(&end) => start..end,
        Bound::Unbounded => start..size.max(start),
    }
}

#[inline]
pub(crate) fn range_within(range: impl RangeBounds<usize>, size: usize) -> Result<Range<usize>> {
    let range = close_range(range, size);
    if range.start > range.end || range.end > size {
        bail!(Index, "expected a range within 0..{size}, found {range:?}");
    }
    Ok(range)
}

impl DynTensor {
    /// The same elements under other dims, without a copy.
    ///
    /// # Errors
    ///
    /// If the dims hold another number of elements.
    pub fn reshape(&self, dims: impl AsRef<[usize]>) -> Result<Self> {
        self.clone().with_dims(dims.as_ref())
    }

    /// One row of axis 0, without that axis and without a copy.
    ///
    /// # Errors
    ///
    /// If the tensor is a scalar or the index is out of range.
    #[inline(always)]
    pub fn index(&self, index: usize) -> Result<Self> {
        match self.row(index) {
            Some(row) => Ok(row),
            None => Err(no_such_row(self.dims(), index)),
        }
    }

    /// Some rows of axis 0, without a copy.
    ///
    /// # Errors
    ///
    /// If the tensor is a scalar or the range is out of bounds.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_axis(0, rows)
    }

    /// A range along any axis. It is copied only if it is not contiguous.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is out of bounds.
    #[inline(always)]
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let size = axis_size(self.dims(), axis)?;
        let range = range_within(range, size)?;
        if axis == 0 {
            Ok(self.rows_in(range))
        } else {
            self.slice_inner_axis(axis, range)
        }
    }

    fn slice_inner_axis(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        let size = self.dims()[axis];
        let dims = DimVec::replace(self.dims(), axis, range.len());
        let (blocks, row) = (
            self.dims()[..axis].iter().product::<usize>(),
            self.row_len(axis),
        );
        if dims.contains(&0) {
            return Ok(self.window(0, dims));
        }
        if blocks == 1 || range.len() == size {
            return Ok(self.window(range.start * row, dims));
        }
        let mut output = Output::new(self.dtype(), dims)?;
        let starts = (0..blocks).map(|block| (block * size + range.start) * row);
        output.copy_runs(self, range.len() * row, starts);
        output.finish()
    }

    /// [`slice`](Self::slice) for rows that are known to be there.
    #[inline(always)]
    pub(crate) fn rows_in(&self, rows: Range<usize>) -> Self {
        self.window(
            rows.start * self.row_len(0),
            DimVec::replace(self.dims(), 0, rows.len()),
        )
    }

    /// One position of any axis, without that axis.
    pub(crate) fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        let slice = self.slice_axis(axis, index..index.saturating_add(1))?;
        slice.with_dims(&DimVec::remove(self.dims(), axis))
    }

    /// The rows of axis 0 at `indices`, copied in that order.
    pub(crate) fn gather(&self, indices: &[usize]) -> Result<Self> {
        self.gather_axis(0, indices)
    }

    /// The positions `indices` of any axis, copied in that order.
    pub(crate) fn gather_axis(&self, axis: usize, indices: &[usize]) -> Result<Self> {
        let (size, row) = (axis_size(self.dims(), axis)?, self.row_len(axis));
        check_indices(indices, size)?;
        let dims = DimVec::replace(self.dims(), axis, indices.len());
        let blocks = if dims.contains(&0) {
            0
        } else {
            dims[..axis].iter().product()
        };
        let mut output = Output::new(self.dtype(), dims)?;
        if blocks > 0 && output.gather_short_rows(self, size, row, indices) {
            return output.finish();
        }
        // Within a block of short rows, the processor's own guess is as good.
        let uncached = uncached_bytes(self).filter(|_| blocks == 1 || row >= 16);
        let stride = self.dtype().stride();
        for block in 0..blocks {
            let starts = indices.iter().map(|index| (block * size + index) * row);
            let Some(bytes) = uncached else {
                output.copy_runs(self, row, starts);
                continue;
            };
            let mut later_starts = starts.clone().skip(ROWS_AHEAD);
            let fetch_ahead = |_: &usize| {
                if let Some(later) = later_starts.next() {
                    prefetch(&bytes[later * stride..][..row * stride]);
                }
            };
            output.copy_runs(self, row, starts.inspect(fetch_ahead));
        }
        output.finish()
    }

    /// The tensor with two axes exchanged. It is copied unless the order of its elements stays.
    pub(crate) fn swap_axes(&self, first: usize, second: usize) -> Result<Self> {
        let (outer, inner) = (first.min(second), first.max(second));
        let inner_size = axis_size(self.dims(), inner)?;
        let dims = DimVec::swap(self.dims(), outer, inner);
        let long_axes = self.dims()[outer..=inner]
            .iter()
            .filter(|&&size| size > 1)
            .count();
        if long_axes <= 1 || self.is_empty() {
            return Ok(self.window(0, dims));
        }
        let outer_size = self.dims()[outer];
        let (outer_step, run) = (self.row_len(outer), self.row_len(inner));
        let mut output = Output::new(self.dtype(), dims)?;
        for block in (0..self.len()).step_by(outer_size * outer_step) {
            for position in 0..inner_size {
                for between in (0..outer_step).step_by(inner_size * run) {
                    let starts = (0..outer_size)
                        .map(|row| block + row * outer_step + between + position * run);
                    output.copy_runs(self, run, starts);
                }
            }
        }
        output.finish()
    }

    /// The elements in one step along `axis`.
    #[inline]
    pub(super) fn row_len(&self, axis: usize) -> usize {
        self.dims().iter().skip(axis + 1).product()
    }
}
