//! Values as rows of Arrow and Parquet.

mod aliases;
mod batches;
mod bytes_and_times;
mod cast;
mod changed_rows;
mod cost;
mod damage;
mod declared_rows;
mod delta;
mod files;
mod folders;
mod foreign;
mod labels;
mod lakes;
mod layouts;
#[cfg(target_os = "linux")]
mod limits;
mod mapping;
mod padded;
mod portable;
mod producers;
#[cfg(feature = "python")]
mod pyarrow;
mod round_trip;
mod row_spec;
mod rows;
mod shuffle;
mod shuffle_faults;
mod spelling;
mod stored;
#[cfg(feature = "python")]
mod tools;
mod training;
mod types;
mod upgrades;
mod written_values;

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;
