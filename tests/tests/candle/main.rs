//! candle's tensor as a leaf, on the CPU.

mod dtypes;
mod gradients;
mod operations;
