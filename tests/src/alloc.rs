//! Counts what one thread allocates, so that tests that run side by side do not disturb each other.
//!
//! ```
//! use extype_tests::alloc::{Counting, measure};
//!
//! #[global_allocator]
//! static ALLOCATOR: Counting = Counting;
//!
//! # fn main() {
//! let (_, usage) = measure(|| [100, 50].map(|size| vec![1u8; size].len()));
//! assert_eq!((usage.count, usage.bytes, usage.peak, usage.live), (2, 150, 100, 0));
//! # }
//! ```

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

/// The system's allocator, counted. A test binary installs it with `#[global_allocator]`.
pub struct Counting;

/// What a thread did with the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// Allocations and reallocations.
    pub count: usize,
    /// The sum of their sizes.
    pub bytes: usize,
    /// The highest that `live` has been.
    pub peak: usize,
    /// Bytes allocated less bytes freed. It is negative if older memory was freed.
    pub live: isize,
}

const NONE: Usage = Usage {
    count: 0,
    bytes: 0,
    peak: 0,
    live: 0,
};

thread_local! {
    // Constant and without a destructor, so that using it never allocates.
    static USAGE: Cell<Usage> = const { Cell::new(NONE) };
    static LARGEST_BLOCK: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `action`, and gives its result and what it allocated on this thread. Calls do not nest.
///
/// # Panics
///
/// If [`Counting`] is not the global allocator, as every count would then be zero.
pub fn measure<R>(action: impl FnOnce() -> R) -> (R, Usage) {
    USAGE.set(NONE);
    drop(black_box(Box::new(0u8)));
    assert_eq!(
        USAGE.replace(NONE).count,
        1,
        "install `Counting` as the global allocator"
    );
    let result = black_box(action());
    (result, USAGE.get())
}

/// How many times `action` allocates on this thread.
pub fn allocations<R>(action: impl FnOnce() -> R) -> usize {
    measure(action).1.count
}

/// Like [`measure`], on a machine that has no block of more than `bytes`. A fallible request for one
/// fails, whatever the system would promise, and any other aborts the process.
pub fn measure_capped<R>(bytes: usize, action: impl FnOnce() -> R) -> (R, Usage) {
    LARGEST_BLOCK.set(bytes);
    let measured = measure(action);
    LARGEST_BLOCK.set(usize::MAX);
    measured
}

/// Asks for a block of `size` bytes that replaces one of `freed` bytes, and counts it unless that fails.
fn record(request: impl FnOnce() -> *mut u8, size: usize, freed: usize) -> *mut u8 {
    // A panic's report may need more than the cap.
    if size > LARGEST_BLOCK.get() && !std::thread::panicking() {
        return std::ptr::null_mut();
    }
    let block = request();
    if !block.is_null() {
        let Usage {
            count,
            bytes,
            peak,
            live,
        } = USAGE.get();
        let live = live
            .wrapping_add_unsigned(size)
            .wrapping_sub_unsigned(freed);
        let peak = peak.max(live.try_into().unwrap_or(0));
        USAGE.set(Usage {
            count: count + 1,
            bytes: bytes.saturating_add(size),
            peak,
            live,
        });
    }
    block
}

// SAFETY: every call fails or goes to `System` unchanged, and the counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record(|| unsafe { System.alloc(layout) }, layout.size(), 0)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record(|| unsafe { System.alloc_zeroed(layout) }, layout.size(), 0)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record(
            || unsafe { System.realloc(block, layout, size) },
            size,
            layout.size(),
        )
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let usage = USAGE.get();
        USAGE.set(Usage {
            live: usage.live.wrapping_sub_unsigned(layout.size()),
            ..usage
        });
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}
