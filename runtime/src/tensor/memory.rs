//! Memory that is not yet written, and asking for it without an abort.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::threads::HUGE_PAGE;
use crate::base::dtype::{DType, with_element};
use crate::base::error::{Error, ErrorKind, Result};

/// From this many bytes on, it pays to ask for more, so as to start on a huge page.
const ALIGNED_FROM: usize = if cfg!(target_os = "linux") {
    2 * HUGE_PAGE
} else {
    usize::MAX
};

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
pub(super) fn out_of_memory(count: usize, size: usize) -> Error {
    Error::new(
        ErrorKind::Limit,
        format_args!("cannot allocate {} bytes", count as u128 * size as u128),
    )
}

/// `len` bytes from `offset` on, in a block of the global allocator's.
#[derive(Debug)]
pub(super) struct Memory {
    block: NonNull<u8>,
    layout: Layout,
    offset: usize,
    pub(super) len: usize,
}

// SAFETY: it owns plain bytes, as a `Vec<u8>` does.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    pub(super) const NONE: Self = Self {
        block: NonNull::<u64>::dangling().cast(),
        layout: Layout::new::<[u64; 0]>(),
        offset: 0,
        len: 0,
    };

    /// Allocated as a `Vec` of the elements would be, so that another library can take it over.
    #[inline]
    pub(super) fn for_elements(dtype: DType, count: usize) -> Result<Self> {
        let mut memory = Self::allocate(count, dtype.stride(), alignment(dtype), alloc::alloc)?;
        memory.ask_for_huge_pages();
        Ok(memory)
    }

    /// For the elements of any dtypes. A large one starts on a huge page.
    pub(super) fn for_bytes(count: usize, size: usize, zeroed: bool) -> Result<Self> {
        let allocate = if zeroed {
            alloc::alloc_zeroed
        } else {
            alloc::alloc
        };
        let len = count.saturating_mul(size);
        let slack = if len >= ALIGNED_FROM { HUGE_PAGE } else { 0 };
        let mut memory = Self::allocate(len.saturating_add(slack), 1, align_of::<u64>(), allocate)
            .map_err(|_| out_of_memory(count, size))?;
        memory.len = len;
        if slack > 0 {
            memory.offset = memory.block.align_offset(HUGE_PAGE);
            memory.ask_for_huge_pages();
        }
        Ok(memory)
    }

    /// The system zeroes fresh pages when they are first touched, so this is quick at any size.
    pub(super) fn zeros(dtype: DType, count: usize) -> Result<Self> {
        Self::allocate(count, dtype.stride(), alignment(dtype), alloc::alloc_zeroed)
    }

    #[inline(always)]
    fn allocate(
        count: usize,
        size: usize,
        alignment: usize,
        allocate: unsafe fn(Layout) -> *mut u8,
    ) -> Result<Self> {
        let failed = || out_of_memory(count, size);
        let len = count.checked_mul(size).ok_or_else(failed)?;
        if len == 0 {
            return Ok(Self::NONE);
        }
        let layout = Layout::from_size_align(len, alignment).map_err(|_| failed())?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { allocate(layout) }).ok_or_else(failed)?;
        Ok(Self {
            block,
            layout,
            offset: 0,
            len,
        })
    }

    /// With small pages, the faults cost more than the copy.
    #[inline]
    fn ask_for_huge_pages(&mut self) {
        #[cfg(target_os = "linux")]
        if self.len >= HUGE_PAGE {
            let bytes = self.bytes();
            let before_a_page = bytes.as_ptr().align_offset(HUGE_PAGE);
            let pages = &mut bytes[before_a_page..];
            // SAFETY: the range is page-aligned and ours, and this advice does not change its contents.
            unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
        }
    }

    /// Takes the block over for these elements, if they fill at least half of it.
    pub(super) fn reuse(&mut self, dtype: DType, count: usize) -> Option<Self> {
        let len = count.checked_mul(dtype.stride())?;
        let fits = (len..=len.saturating_mul(2)).contains(&self.layout.size());
        if !fits || self.offset > 0 || self.layout.align() != alignment(dtype) {
            return None;
        }
        self.len = len;
        Some(std::mem::replace(self, Self::NONE))
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the block has `offset + len` bytes, and any byte is a valid `MaybeUninit`.
        unsafe {
            std::slice::from_raw_parts_mut(self.block.add(self.offset).cast().as_ptr(), self.len)
        }
    }

    /// The block as the `Vec` of `elements`, if they start it and a `Vec` could have allocated it.
    ///
    /// # Safety
    ///
    /// `elements` are valid, lie in the block, and are not used afterwards unless this gives `None`.
    pub(super) unsafe fn take_vec<T>(&mut self, elements: NonNull<[T]>) -> Option<Vec<T>> {
        let capacity = self.layout.size() / size_of::<T>();
        if elements.cast() != self.block || Layout::array::<T>(capacity) != Ok(self.layout) {
            return None;
        }
        std::mem::forget(std::mem::replace(self, Self::NONE));
        // SAFETY: the block came from the global allocator with this very layout, and has no other owner.
        Some(unsafe { Vec::from_raw_parts(elements.cast().as_ptr(), elements.len(), capacity) })
    }
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: the block was allocated with this layout.
            unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
        }
    }
}

#[inline]
pub(super) fn alignment(dtype: DType) -> usize {
    with_element!(dtype, T => align_of::<T>())
}
