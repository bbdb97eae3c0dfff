//! The protocol's names for dtypes, and its binary tensors. Their elements are little-endian, and
//! each string follows its length as a `u32`.

use std::borrow::Cow;

use extype::{DType, DynTensor, ErrorKind, Result, Tensor};

use super::super::form::tensor::bytes::{from_bytes, to_bytes};
use super::super::form::trail::{mismatch, unknown};

const DATATYPES: [(&str, DType); 14] = [
    ("BOOL", DType::Bool),
    ("UINT8", DType::U8),
    ("UINT16", DType::U16),
    ("UINT32", DType::U32),
    ("UINT64", DType::U64),
    ("INT8", DType::I8),
    ("INT16", DType::I16),
    ("INT32", DType::I32),
    ("INT64", DType::I64),
    ("FP16", DType::F16),
    ("BF16", DType::BF16),
    ("FP32", DType::F32),
    ("FP64", DType::F64),
    ("BYTES", DType::String),
];

pub fn dtype_of(datatype: &str) -> Result<DType> {
    match DATATYPES.iter().find(|(name, _)| *name == datatype) {
        Some(&(_, dtype)) => Ok(dtype),
        None => Err(unknown(
            "datatype",
            datatype,
            &DATATYPES.map(|(name, _)| name),
        )),
    }
}

pub fn datatype_of(dtype: DType) -> Result<&'static str> {
    match DATATYPES.iter().find(|(_, known)| *known == dtype) {
        Some((name, _)) => Ok(name),
        None => Err(mismatch(
            ErrorKind::Unsupported,
            "a dtype that the protocol has",
            dtype,
        )),
    }
}

pub fn from_binary(dtype: DType, dims: &[usize], mut bytes: &[u8]) -> Result<DynTensor> {
    if dtype != DType::String {
        return from_bytes(dtype, dims, bytes);
    }
    let mut texts = Vec::new();
    while !bytes.is_empty() {
        let text = take_text(&mut bytes).map_err(|found| {
            let expected = format!(
                "element {} to be text within `binary_data_size`",
                texts.len()
            );
            mismatch(ErrorKind::Format, expected, found)
        })?;
        texts.push(text.to_owned());
    }
    Ok(Tensor::from_vec(texts, dims)?.into())
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Result<&'a str, &'static str> {
    const TOO_LONG: &str = "that it runs past it";
    let length;
    (length, *bytes) = bytes.split_first_chunk().ok_or(TOO_LONG)?;
    let text = bytes.split_off(..u32::from_le_bytes(*length) as usize);
    str::from_utf8(text.ok_or(TOO_LONG)?).map_err(|_| "bytes that are not UTF-8")
}

pub fn to_binary(tensor: &DynTensor) -> Result<Cow<'_, [u8]>> {
    if let Some(bytes) = to_bytes(tensor) {
        return Ok(bytes);
    }
    let mut bytes = Vec::new();
    for text in tensor.as_slice::<String>()? {
        let too_long = |_| mismatch(ErrorKind::Limit, "strings of less than 4 GiB", text.len());
        bytes.extend(u32::try_from(text.len()).map_err(too_long)?.to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    Ok(bytes.into())
}
