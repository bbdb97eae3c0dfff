//! Writing a new tensor front to back, into memory that is not zeroed first.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::copy::{write, write_each, write_parallel};
use super::pool::AlignedWord;
use super::storage::check_bytes;
use super::{DimVec, DynTensor, Pool, element_count, threads};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};

pub(super) use super::threads::HUGE_PAGE;

/// From this many bytes on, page faults cost more than the copy, and huge pages pay.
const HUGE_FROM: usize = 2 * HUGE_PAGE;

/// An empty `Vec` with room for `count` items, or an error where `with_capacity` would abort.
pub(crate) fn reserve<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| out_of_memory(count, size_of::<T>()))?;
    Ok(items)
}

/// Fails if the system would not grant this much at once. It is for memory that others allocate, who would abort.
pub(crate) fn check_room(count: usize, size: usize) -> Result<()> {
    const LARGE: usize = 1 << 28;
    let bytes = count.saturating_mul(size);
    if bytes >= LARGE {
        std::hint::black_box(reserve::<u8>(bytes).map_err(|_| out_of_memory(count, size))?);
    }
    Ok(())
}

#[cold]
fn out_of_memory(count: usize, size: usize) -> Error {
    Error::new(
        ErrorKind::Limit,
        format_args!("cannot allocate {} bytes", count as u128 * size as u128),
    )
}

/// Uninitialised bytes. Large ones start on a huge page.
pub(super) struct Memory {
    words: Vec<AlignedWord>,
    offset: usize,
    len: usize,
}

impl Memory {
    pub(super) fn new(count: usize, size: usize) -> Result<Self> {
        Self::from_pool(count, size, None)
    }

    fn from_pool(count: usize, size: usize, pool: Option<&mut Pool>) -> Result<Self> {
        Self::allocated(count, size, |capacity| {
            let recycled = pool
                .and_then(|pool| pool.take(capacity))
                .filter(|words| words.capacity() >= capacity);
            recycled.or_else(|| reserve(capacity).ok())
        })
    }

    /// `allocate` gives a `Vec` with room for that many words.
    fn allocated(
        count: usize,
        size: usize,
        allocate: impl FnOnce(usize) -> Option<Vec<AlignedWord>>,
    ) -> Result<Self> {
        let failed = || out_of_memory(count, size);
        let len = count.checked_mul(size).ok_or_else(failed)?;
        let huge = cfg!(target_os = "linux") && len >= HUGE_FROM;
        let slack = if huge {
            HUGE_PAGE / size_of::<AlignedWord>()
        } else {
            0
        };
        let capacity = len.div_ceil(size_of::<AlignedWord>()) + slack;
        let words = allocate(capacity).ok_or_else(failed)?;
        let offset = if huge {
            words.as_ptr().addr().wrapping_neg() % HUGE_PAGE
        } else {
            0
        };
        #[allow(unused_mut, reason = "only Linux takes the advice")]
        let mut memory = Self { words, offset, len };
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: the range is page-aligned and ours, and this advice does not change its contents.
            unsafe { libc::madvise(memory.bytes().as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
        }
        Ok(memory)
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the capacity covers `offset + len` bytes, and any byte is a valid `MaybeUninit`.
        unsafe {
            let start = self
                .words
                .as_mut_ptr()
                .cast::<MaybeUninit<u8>>()
                .add(self.offset);
            std::slice::from_raw_parts_mut(start, self.len)
        }
    }

    /// # Safety
    ///
    /// Every byte has been written, and they are the valid elements of such a tensor.
    pub(super) unsafe fn into_tensor(mut self, dtype: DType, dims: DimVec) -> DynTensor {
        let data = NonNull::from(self.bytes()).cast();
        // SAFETY: the caller vouches for the contents; the start is word-aligned, and moving a `Vec`
        // does not move its buffer.
        unsafe { DynTensor::from_raw(data, dims, dtype, Arc::new(self.words)) }
    }
}

/// A tensor being written. Callers give it elements of its own dtype, as many as its dims need; the
/// assertions that hold them to this are what make it safe.
pub(crate) struct Output {
    dtype: DType,
    dims: DimVec,
    store: OutputStore,
}

enum OutputStore {
    Bytes { memory: Memory, written: usize },
    Strings(Vec<String>),
}

impl Output {
    pub(crate) fn new(dtype: DType, dims: DimVec) -> Result<Self> {
        Self::from_pool(dtype, dims, None)
    }

    pub(super) fn from_pool(dtype: DType, dims: DimVec, pool: Option<&mut Pool>) -> Result<Self> {
        let count = element_count(&dims)?;
        let store = match dtype.size_in_bytes() {
            Some(size) => OutputStore::Bytes {
                memory: Memory::from_pool(count, size, pool)?,
                written: 0,
            },
            None => OutputStore::Strings(reserve(count)?),
        };
        Ok(Self { dtype, dims, store })
    }

    /// Whether there is nothing to write. A loop over the other axes could be very long.
    pub(crate) fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    /// Appends some of the elements of `from`.
    #[inline]
    pub(crate) fn copy(&mut self, from: &DynTensor, elements: Range<usize>) {
        assert!(from.dtype() == self.dtype, "an output takes one dtype");
        match &mut self.store {
            OutputStore::Bytes { memory, written } => {
                let size = self.dtype.stride();
                let bytes = &from.as_bytes().unwrap_or_default()
                    [elements.start * size..elements.end * size];
                write(&mut memory.bytes()[*written..][..bytes.len()], bytes);
                *written += bytes.len();
            }
            OutputStore::Strings(strings) => {
                strings.extend_from_slice(&from.elements().unwrap_or_default()[elements])
            }
        }
    }

    /// Appends the whole of each part.
    #[inline]
    pub(crate) fn copy_all<'a>(&mut self, parts: impl Iterator<Item = &'a DynTensor>) {
        let OutputStore::Bytes { memory, written } = &mut self.store else {
            return parts.for_each(|part| self.copy(part, 0..part.len()));
        };
        if memory.len >= threads::PARALLEL_FROM {
            let mut total = 0;
            let mut placed = Vec::with_capacity(parts.size_hint().0);
            for part in parts {
                assert!(part.dtype() == self.dtype, "an output takes one dtype");
                let bytes = part.as_bytes().unwrap_or_default();
                total += bytes.len();
                placed.push((bytes, total));
            }
            write_parallel(&mut memory.bytes()[*written..][..total], &placed);
            *written += total;
            return;
        }
        let (dtype, len) = (self.dtype, memory.len);
        let mut rest = &mut memory.bytes()[*written..];
        for part in parts {
            assert!(part.dtype() == dtype, "an output takes one dtype");
            let bytes = part.as_bytes().unwrap_or_default();
            let (head, tail) = rest.split_at_mut(bytes.len());
            write(head, bytes);
            rest = tail;
        }
        *written = len - rest.len();
    }

    /// Writes the whole output from `parts`, and fails unless each has the dtype and the dims of `first`.
    #[inline]
    pub(super) fn stack<'a>(
        mut self,
        first: &DynTensor,
        parts: impl ExactSizeIterator<Item = &'a DynTensor> + Clone,
    ) -> Result<DynTensor> {
        let count = parts.len();
        let are_alike = match &mut self.store {
            OutputStore::Bytes { memory, written } if memory.len < threads::PARALLEL_FROM => {
                assert!(first.dtype() == self.dtype, "an output takes one dtype");
                let len = first.len() * self.dtype.stride();
                let copied = write_each(
                    memory.bytes(),
                    len,
                    parts,
                    #[inline(always)]
                    |part| part.bytes_if_like(first),
                );
                *written = copied * len;
                copied == count
            }
            _ => {
                let are_alike = parts.clone().all(|part| part.is_like(first));
                self.copy_all(parts.filter(|_| are_alike));
                are_alike
            }
        };
        if !are_alike {
            bail!(
                Shape,
                "expected tensors of one dtype and shape, found others"
            );
        }
        self.finish()
    }

    /// Appends the first element of `value`, `count` times.
    pub(crate) fn fill(&mut self, value: &DynTensor, count: usize) {
        if count == 0 {
            return;
        }
        self.copy(value, 0..1);
        match &mut self.store {
            OutputStore::Bytes { memory, written } => {
                let mut done = self.dtype.stride();
                let run = &mut memory.bytes()[*written - done..][..count * done];
                *written += run.len() - done;
                while done < run.len() {
                    let more = done.min(run.len() - done);
                    run.copy_within(..more, done);
                    done += more;
                }
            }
            OutputStore::Strings(_) => (1..count).for_each(|_| self.copy(value, 0..1)),
        }
    }

    pub(crate) fn finish(self) -> Result<DynTensor> {
        match self.store {
            OutputStore::Bytes { memory, written } => {
                assert!(written == memory.len, "an output is written whole");
                // SAFETY: every byte was written, in whole elements from tensors of this dtype.
                Ok(unsafe { memory.into_tensor(self.dtype, self.dims) })
            }
            OutputStore::Strings(strings) => DynTensor::flat(strings).with_dims(&self.dims),
        }
    }
}

impl DynTensor {
    #[inline(always)]
    fn bytes_if_like(&self, other: &Self) -> Option<&[u8]> {
        if self.is_like(other) {
            self.as_bytes()
        } else {
            None
        }
    }

    /// Copies elements from their bytes, in this machine's byte order.
    ///
    /// # Errors
    ///
    /// If the byte count does not match, a bool is neither 0 nor 1, or the dtype is `String`.
    pub fn from_bytes(dtype: DType, dims: impl AsRef<[usize]>, bytes: &[u8]) -> Result<Self> {
        // Asked once: a second answer from `as_ref` could differ from the one that was checked.
        let dims = dims.as_ref();
        check_bytes(dtype, dims, bytes)?;
        let mut memory = Memory::new(bytes.len(), 1)?;
        write(memory.bytes(), bytes);
        // SAFETY: every byte was written, and `check_bytes` found them valid.
        Ok(unsafe { memory.into_tensor(dtype, DimVec::new(dims)) })
    }

    /// The bytes of `count` elements of `size` bytes, which `write` gets as zeros. Pages that it does not
    /// reach before it fails are never touched.
    pub(crate) fn written(
        count: usize,
        size: usize,
        write: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut memory = Memory::allocated(count, size, |capacity| {
            bytemuck::try_zeroed_vec(capacity).ok()
        })?;
        let len = memory.len;
        write(&mut bytemuck::cast_slice_mut(&mut memory.words)[memory.offset..][..len])?;
        // SAFETY: every byte was zeroed, and any byte is a valid `u8`.
        Ok(unsafe { memory.into_tensor(DType::U8, DimVec::new(&[len])) })
    }

    /// A tensor of zeros, `false` or empty strings.
    ///
    /// # Errors
    ///
    /// If the shape overflows or its memory cannot be had.
    pub fn zeros(dtype: DType, dims: impl AsRef<[usize]>) -> Result<Self> {
        let dims = dims.as_ref();
        let count = element_count(dims)?;
        let Some(size) = dtype.size_in_bytes() else {
            let mut strings = reserve(count)?;
            strings.resize(count, String::new());
            return Self::flat(strings).with_dims(dims);
        };
        // The system zeroes fresh pages when they are first touched, so this is quick at any size.
        let mut words = count
            .checked_mul(size)
            .and_then(|len| {
                bytemuck::try_zeroed_vec::<AlignedWord>(len.div_ceil(size_of::<AlignedWord>())).ok()
            })
            .ok_or_else(|| out_of_memory(count, size))?;
        let data = NonNull::from(words.as_mut_slice()).cast();
        // SAFETY: zero bytes are valid for every dtype of fixed size, and there are enough of them.
        Ok(unsafe { Self::from_raw(data, DimVec::new(dims), dtype, Arc::new(words)) })
    }
}
