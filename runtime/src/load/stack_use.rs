//! Ending a deep build with an error before the thread's stack runs out.
//!
//! Stored data is at most 128 levels deep, but a level's frames grow with the fields of its type.
//!
//! The `stacker` crate knows the stack's end on more systems, but is not used. On a coroutine
//! it reports no room at all, which would refuse sound loads, and it would make the default
//! build need a C compiler.

use crate::base::error::{Result, bail};

/// What must be left for a level's checks and for the error, beyond its own frames.
const RESERVE: usize = 64 << 10;

/// Asking for the stack's bounds can be slow, and most builds never use this much.
const UNCHECKED: usize = 128 << 10;

/// The stack that one recursive walk has used so far.
pub(super) struct StackUse {
    start: usize,
    last: usize,
    largest_step: usize,
    lowest: Option<Option<usize>>,
}

impl StackUse {
    pub(super) fn new() -> Self {
        let start = position();
        Self {
            start,
            last: start,
            largest_step: 0,
            lowest: None,
        }
    }

    /// Called on each step down. It fails unless there is room for two more of the largest so far.
    pub(super) fn check(&mut self) -> Result<()> {
        let here = position();
        let step = self.last.saturating_sub(here);
        self.last = here;
        self.largest_step = self.largest_step.max(step);
        let used = self.start.saturating_sub(here);
        if used < UNCHECKED {
            return Ok(());
        }
        match self.lowest.get_or_insert_with(|| lowest_address(here)) {
            Some(lowest) if here.saturating_sub(*lowest) < RESERVE + 2 * self.largest_step => {
                bail!(
                    Limit,
                    "expected a value whose nesting fits the thread's stack, found one that needs more than {} KiB; \
                 load it on a thread with a larger stack",
                    used >> 10
                )
            }
            _ => Ok(()),
        }
    }
}

#[inline(never)]
fn position() -> usize {
    let local = 0u8;
    std::hint::black_box(&raw const local).addr()
}

/// The end of this thread's stack, if `here` lies on it: a coroutine has a stack of its own.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn lowest_address(here: usize) -> Option<usize> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let mut lowest = std::ptr::null_mut();
    let mut size = 0;
    // SAFETY: the attributes are read and destroyed only after the first call has initialised them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (lowest.addr()..lowest.addr() + size)
        .contains(&here)
        .then_some(lowest.addr())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn lowest_address(_: usize) -> Option<usize> {
    None
}
