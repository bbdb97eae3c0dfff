//! Elements as bytes, which are little-endian in every format.

use std::borrow::Cow;

use extype::{DType, DynTensor, Result};

/// The dtype of the real and the imaginary part, if this one is complex.
pub fn part_dtype(dtype: DType) -> Option<DType> {
    match dtype {
        DType::C64 => Some(DType::F32),
        DType::C128 => Some(DType::F64),
        _ => None,
    }
}

pub fn from_bytes(dtype: DType, dims: &[usize], bytes: &[u8]) -> Result<DynTensor> {
    DynTensor::from_bytes(dtype, dims, &swap_if_big_endian(bytes, dtype))
}

/// `None` for strings.
pub fn to_bytes(tensor: &DynTensor) -> Option<Cow<'_, [u8]>> {
    Some(swap_if_big_endian(tensor.as_bytes()?, tensor.dtype()))
}

fn swap_if_big_endian(bytes: &[u8], dtype: DType) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytes.into();
    }
    let width = part_dtype(dtype).unwrap_or(dtype).size_in_bytes();
    let numbers = bytes.chunks(width.unwrap_or(1));
    numbers
        .flat_map(|number| number.iter().rev().copied())
        .collect()
}
