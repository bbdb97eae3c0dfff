//! Writing a new tensor front to back, into memory that is not zeroed first.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::copy::{fill, gather_rows, write, write_each, write_parallel};
use super::memory::Memory;
use super::storage::check_bytes;
use super::{DimVec, DynTensor, Pool, element_count, reserve, threads};
use crate::base::dtype::{DType, Element};
use crate::base::error::{Result, bail};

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
    #[inline]
    pub(crate) fn new(dtype: DType, dims: DimVec) -> Result<Self> {
        Self::from_pool(dtype, dims, None)
    }

    #[inline]
    pub(super) fn from_pool(dtype: DType, dims: DimVec, pool: Option<&mut Pool>) -> Result<Self> {
        let count = element_count(&dims)?;
        let store = match dtype.size_in_bytes() {
            Some(_) => OutputStore::Bytes {
                memory: match pool.and_then(|pool| pool.take(dtype, count)) {
                    Some(used_before) => used_before,
                    None => Memory::for_elements(dtype, count)?,
                },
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

    /// Appends `len` elements of `from` for each position in `starts`.
    #[inline]
    pub(super) fn copy_runs(
        &mut self,
        from: &DynTensor,
        len: usize,
        starts: impl Iterator<Item = usize>,
    ) {
        let (OutputStore::Bytes { memory, written }, Some(bytes)) =
            (&mut self.store, from.as_bytes())
        else {
            return starts.for_each(|start| self.copy(from, start..start + len));
        };
        assert!(from.dtype() == self.dtype, "an output takes one dtype");
        let size = self.dtype.stride();
        let run = |start: usize| Some(&bytes[start * size..]);
        *written +=
            len * size * write_each(&mut memory.bytes()[*written..], len * size, starts, run);
    }

    /// Appends the rows at `indices` of each block of `size` rows, if a row of `len` elements fits a register.
    #[inline]
    pub(super) fn gather_short_rows(
        &mut self,
        from: &DynTensor,
        size: usize,
        len: usize,
        indices: &[usize],
    ) -> bool {
        let (OutputStore::Bytes { memory, written }, Some(bytes)) =
            (&mut self.store, from.as_bytes())
        else {
            return false;
        };
        assert!(from.dtype() == self.dtype, "an output takes one dtype");
        let gather = match len * self.dtype.stride() {
            1 => gather_rows::<1>,
            2 => gather_rows::<2>,
            4 => gather_rows::<4>,
            8 => gather_rows::<8>,
            _ => return false,
        };
        *written += gather(&mut memory.bytes()[*written..], bytes, size, indices);
        true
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
    #[inline]
    pub(crate) fn fill(&mut self, value: &DynTensor, count: usize) {
        assert!(value.dtype() == self.dtype, "an output takes one dtype");
        match (&mut self.store, value.as_bytes()) {
            _ if count == 0 => {}
            (OutputStore::Bytes { memory, written }, Some(bytes)) => {
                let element = &bytes[..self.dtype.stride()];
                let len = count * element.len();
                fill(&mut memory.bytes()[*written..][..len], element);
                *written += len;
            }
            _ => (0..count).for_each(|_| self.copy(value, 0..1)),
        }
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<DynTensor> {
        match self.store {
            OutputStore::Bytes { memory, written } => {
                assert!(written == memory.len, "an output is written whole");
                // SAFETY: every byte was written, in whole elements from tensors of this dtype.
                Ok(unsafe { DynTensor::from_memory(memory, self.dtype, self.dims) })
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
        let mut memory = Memory::for_elements(dtype, bytes.len() / dtype.stride())?;
        write(memory.bytes(), bytes);
        // SAFETY: every byte was written, and `check_bytes` found them valid.
        Ok(unsafe { DynTensor::from_memory(memory, dtype, DimVec::new(dims)) })
    }

    /// The bytes of `count` elements of `size` bytes, which `write` gets as zeros. Pages that it does not
    /// reach before it fails are never touched.
    pub(crate) fn written(
        count: usize,
        size: usize,
        write: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut memory = Memory::for_bytes(count, size, true)?;
        let len = memory.len;
        // SAFETY: every byte was zeroed, and `MaybeUninit<u8>` has the layout of `u8`.
        write(unsafe { &mut *(std::ptr::from_mut(memory.bytes()) as *mut [u8]) })?;
        // SAFETY: every byte was zeroed, and any byte is a valid `u8`.
        Ok(unsafe { DynTensor::from_memory(memory, DType::U8, DimVec::new(&[len])) })
    }

    /// A tensor of these dims with one element for each of `from`, made on as many threads as pay. It is `None`
    /// if `convert` says false for some piece.
    ///
    /// # Safety
    ///
    /// When it says true, `convert` has written all of its second argument.
    pub(super) unsafe fn converted<A: Sync, B: Element + Copy>(
        from: &[A],
        dims: &DimVec,
        convert: fn(&[A], &mut [MaybeUninit<B>]) -> bool,
    ) -> Result<Option<Self>> {
        super::check_count(dims, from.len())?;
        let mut memory = Memory::for_elements(B::DTYPE, from.len())?;
        let bytes = memory.len.max(size_of_val(from));
        let step = threads::piece_size(bytes) / size_of::<B>().max(size_of::<A>());
        // SAFETY: the memory is aligned for as many `B`s, and any bytes are a valid `MaybeUninit`.
        let to = unsafe {
            std::slice::from_raw_parts_mut(memory.bytes().as_mut_ptr().cast(), from.len())
        };
        let pieces = from.chunks(step).zip(to.chunks_mut(step));
        let all_fit = threads::try_each(bytes, pieces, |(from, to)| {
            convert(from, to).then_some(()).ok_or(())
        });
        // SAFETY: every piece was written, by the caller's word.
        Ok(all_fit
            .ok()
            .map(|()| unsafe { Self::from_memory(memory, B::DTYPE, dims.clone()) }))
    }

    /// A tensor of zeros, `false` or empty strings.
    ///
    /// # Errors
    ///
    /// If the shape overflows or its memory cannot be had.
    pub fn zeros(dtype: DType, dims: impl AsRef<[usize]>) -> Result<Self> {
        let dims = dims.as_ref();
        let count = element_count(dims)?;
        if dtype == DType::String {
            let mut strings = reserve(count)?;
            strings.resize(count, String::new());
            return Self::flat(strings).with_dims(dims);
        }
        let memory = Memory::zeros(dtype, count)?;
        // SAFETY: zero bytes are valid for every dtype of fixed size, and there are enough of them.
        Ok(unsafe { Self::from_memory(memory, dtype, DimVec::new(dims)) })
    }
}
