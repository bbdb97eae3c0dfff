//! Tensor storage, and the copies that batching needs. There is no arithmetic here.

mod arena;
#[cfg(feature = "gguf-headers")]
mod block_types;
mod compare;
mod convert;
mod copy;
mod debug;
mod dims;
mod excerpt;
mod input;
mod join;
mod lent;
mod meaning;
mod memory;
mod output;
mod owner;
mod packed;
mod pad;
mod pad_length;
mod pool;
mod reals;
mod select;
mod statics;
mod storage;
mod threads;
mod typed;
mod within;

pub(crate) use arena::Arena;
#[cfg(feature = "gguf-headers")]
pub(crate) use block_types::BlockType;
pub use dims::MAX_RANK;
pub(crate) use dims::{DimVec, check_count, check_rank, element_count, same_dims, show_dims};
pub(crate) use excerpt::{Excerpt, is_too_long_to_print, kept_positions};
pub(crate) use input::{FileRange, InspectPiece, inspect_in_memory, read_exact_at, read_ranges};
pub(crate) use join::{
    check_item_dtype, concat, concat_dims, gather_joined, no_items, stack, stack_dims,
};
pub use lent::Lent;
pub(crate) use meaning::check_meaning;
pub(crate) use memory::{check_room, reserve};
pub(crate) use output::Output;
pub(crate) use owner::Interval;
pub(crate) use packed::{PackedFloat, dims_of_bytes};
pub(crate) use pad::{AllWidths, Sides, Widths, check_fill, pad_each, pad_widths, padded_dims};
pub use pad_length::Pad;
pub use pool::Pool;
pub(crate) use reals::REALS_AT_ONCE;
pub(crate) use select::{
    axis_size, check_index, check_indices, close_range, range_within, unravel,
};
pub use storage::DynTensor;
pub(crate) use storage::wrong_dtype;
#[cfg(feature = "arrow")]
pub(crate) use threads::{spare_threads, spawn};
pub use typed::Tensor;
