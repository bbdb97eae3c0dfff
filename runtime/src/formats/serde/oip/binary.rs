//! A tensor's elements after the JSON: little-endian, and each string after its length as a `u32`.

use std::borrow::Cow;

use extype::{DType, DynTensor, ErrorKind, Result, Tensor};

use super::super::form::tensor::swap_if_big_endian;
use super::super::form::trail::mismatch;

pub fn read(dtype: DType, dims: &[usize], bytes: &[u8]) -> Result<DynTensor> {
    if dtype != DType::String {
        return DynTensor::from_bytes(dtype, dims, &swap_if_big_endian(bytes, dtype));
    }
    let mut rest = bytes;
    let mut texts = Vec::new();
    while !rest.is_empty() {
        texts.push(read_text(&mut rest, texts.len())?.to_owned());
    }
    Ok(Tensor::from_vec(texts, dims)?.into())
}

fn read_text<'a>(rest: &mut &'a [u8], index: usize) -> Result<&'a str> {
    let ends_early = || {
        let expected = format!("element {index} to lie within `binary_data_size`");
        mismatch(ErrorKind::Format, expected, "that it runs past it")
    };
    let (length, after) = rest.split_first_chunk().ok_or_else(ends_early)?;
    let (text, after) = after
        .split_at_checked(u32::from_le_bytes(*length) as usize)
        .ok_or_else(ends_early)?;
    *rest = after;
    str::from_utf8(text).map_err(|cause| {
        mismatch(
            ErrorKind::Format,
            format_args!("element {index} to be text"),
            format_args!("an {cause}"),
        )
    })
}

pub fn write(tensor: &DynTensor) -> Result<Cow<'_, [u8]>> {
    if let Some(bytes) = tensor.as_bytes() {
        return Ok(swap_if_big_endian(bytes, tensor.dtype()));
    }
    let mut bytes = Vec::new();
    for text in tensor.as_slice::<String>()? {
        let too_long = |_| mismatch(ErrorKind::Limit, "strings of less than 4 GiB", text.len());
        bytes.extend(u32::try_from(text.len()).map_err(too_long)?.to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    Ok(bytes.into())
}
