//! Functions over whole values.

mod devices;
mod diff;
mod many;
mod map;
mod map_dyn;
mod model;
mod summary;

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;
