//! Dense, ragged and sparse tensors.

mod elements;
mod nested;
pub mod read;
pub mod write;

use std::borrow::Cow;

use extype::DType;

const TAGGED_KEYS: &[&str] = &["dtype", "shape", "data"];
const RAGGED_KEYS: &[&str] = &["values", "row_splits"];
const SPARSE_KEYS: &[&str] = &["indices", "values", "dense_shape"];

pub fn is_complex(dtype: DType) -> bool {
    matches!(dtype, DType::C64 | DType::C128)
}

/// Turns elements' bytes from this machine's order to little-endian, or back.
pub fn swap_if_big_endian(bytes: &[u8], dtype: DType) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytes.into();
    }
    let parts = if is_complex(dtype) { 2 } else { 1 };
    let width = dtype.size_in_bytes().unwrap_or(1) / parts;
    bytes
        .chunks(width)
        .flat_map(|number| number.iter().rev().copied())
        .collect()
}
