//! Values that are very large, very deep or past a limit.

mod depth;
mod linear;
mod rank;
mod threads;
mod unsafe_paths;

use extype_tests::alloc::Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
