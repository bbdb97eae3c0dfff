//! Values as rows of Arrow and Parquet.

mod batches;
mod cost;
mod damage;
mod files;
mod foreign;
mod layouts;
mod mapping;
#[cfg(feature = "python")]
mod pyarrow;
mod stored;
mod types;

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;
