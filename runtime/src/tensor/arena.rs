//! The one tensor that changes: the memory of a buffer.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::copy::{prefetch, uncached_bytes};
use super::{DimVec, DynTensor, element_count};
use crate::base::dtype::DType;
use crate::base::error::Result;

/// A tensor that is written in place, a few positions of one axis at a time.
///
/// Tensors that it lends cover only positions below `filled`, and those are overwritten only while nothing is
/// lent. So no other tensor ever sees a change.
pub(crate) struct Arena {
    whole: DynTensor,
    axis: usize,
    /// The product of the dims before the axis, and the bytes of one step along it.
    blocks: usize,
    step: usize,
    filled: usize,
    /// Until it has lent a tensor, an overwrite need not ask whether one is alive, which takes an atomic write.
    has_lent: AtomicBool,
}

impl Arena {
    /// Zeros, which take memory only as they are written; or empty strings.
    pub(crate) fn new(dtype: DType, dims: DimVec, axis: usize) -> Result<Self> {
        let whole = if dtype == DType::String {
            DynTensor::writable_strings(dims)?
        } else {
            let zeros = DynTensor::written(element_count(&dims)?, dtype.stride(), |_| Ok(()))?;
            // SAFETY: `written` gives aligned memory, of as many bytes as `dims` need; zeros are valid for every dtype.
            unsafe { zeros.into_dtype(dtype, dims) }
        };
        Ok(Self::around(whole, axis))
    }

    /// Nothing else may share the memory of `whole`.
    fn around(whole: DynTensor, axis: usize) -> Self {
        let (dtype, dims) = (whole.dtype(), whole.dims());
        let blocks = dims[..axis]
            .iter()
            .fold(1, |all: usize, &size| all.saturating_mul(size));
        let step = dims[axis + 1..]
            .iter()
            .fold(dtype.stride(), |all, &size| all.saturating_mul(size));
        Self {
            whole,
            axis,
            blocks,
            step,
            filled: 0,
            has_lent: AtomicBool::new(false),
        }
    }

    /// Copies the positions `taken` of `part` to those from `start` on. The part has the arena's dtype and
    /// dims, but for the axis, which it may lack if it is one position.
    #[inline]
    pub(crate) fn write(&mut self, start: usize, part: &DynTensor, taken: Range<usize>) {
        let capacity = self.whole.dims()[self.axis];
        assert!(
            part.dtype() == self.whole.dtype(),
            "an arena takes one dtype"
        );
        assert!(
            start <= capacity && taken.len() <= capacity - start,
            "a write lies inside its arena"
        );
        assert!(
            start >= self.filled || !*self.has_lent.get_mut() || self.whole.take_for_writing(),
            "lent positions never change"
        );
        self.filled = self.filled.max(start + taken.len());
        let Some(bytes) = part.as_bytes().filter(|bytes| !bytes.is_empty()) else {
            return self.write_strings(start, part.elements().unwrap_or_default(), taken);
        };
        let block_len = if self.blocks == 1 {
            bytes.len()
        } else {
            bytes.len() / self.blocks
        };
        for block in 0..self.blocks {
            let from = &bytes[block * block_len..][taken.start * self.step..taken.end * self.step];
            // SAFETY: by the assertions no other tensor covers these positions, and they get whole elements
            // of their own dtype.
            let to = unsafe {
                self.whole
                    .bytes_mut((block * capacity + start) * self.step, from.len())
            };
            to.copy_from_slice(from);
        }
        // The next write most likely goes to the next position.
        let next = start + taken.len();
        if self.blocks == 1
            && next < capacity
            && let Some(whole) = uncached_bytes(&self.whole)
        {
            prefetch(&whole[next * self.step..][..self.step]);
        }
    }

    /// The end of [`write`](Self::write), for strings.
    fn write_strings(&mut self, start: usize, strings: &[String], taken: Range<usize>) {
        if strings.is_empty() {
            return;
        }
        let (capacity, step) = (
            self.whole.dims()[self.axis],
            self.step / size_of::<String>(),
        );
        for (block, strings) in strings.chunks(strings.len() / self.blocks).enumerate() {
            let from = &strings[taken.start * step..taken.end * step];
            // SAFETY: by the assertions of `write`, no other tensor covers these positions.
            let to = unsafe {
                self.whole
                    .strings_mut((block * capacity + start) * step, from.len())
            };
            to.clone_from_slice(from);
        }
    }

    /// Some positions. They are copied only if they are not contiguous.
    pub(crate) fn range(&self, positions: Range<usize>) -> Result<DynTensor> {
        assert!(
            positions.end <= self.filled,
            "only what was written is lent"
        );
        self.has_lent.store(true, Ordering::Relaxed);
        self.whole.slice_axis(self.axis, positions)
    }

    /// A new arena with these `rows` of another axis, of which the first `filled` positions count.
    pub(crate) fn with_rows(&self, axis: usize, rows: &[usize], filled: usize) -> Result<Self> {
        let dims = DimVec::replace(self.whole.dims(), axis, rows.len());
        let mut by_row = Self::new(self.whole.dtype(), dims, axis)?;
        for (index, &row) in rows.iter().enumerate() {
            by_row.write(index, &self.whole, row..row + 1);
        }
        Ok(Self {
            filled,
            ..Self::around(by_row.whole, self.axis)
        })
    }

    /// A copy of these positions.
    pub(crate) fn gather(&self, positions: &[usize]) -> Result<DynTensor> {
        self.whole.gather_axis(self.axis, positions)
    }
}
