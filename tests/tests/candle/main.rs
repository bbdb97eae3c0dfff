//! candle's tensor as a leaf, on the CPU.

mod buffers;
mod dtypes;
mod gradients;
mod operations;
