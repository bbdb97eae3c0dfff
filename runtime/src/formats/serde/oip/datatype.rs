//! The protocol's names for dtypes.

use extype::{DType, ErrorKind, Result};

use super::super::form::expect::unknown;
use super::super::form::trail::mismatch;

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

pub fn parse(datatype: &str) -> Result<DType> {
    let found = DATATYPES
        .iter()
        .find(|(name, _)| *name == datatype)
        .map(|&(_, dtype)| dtype);
    found.ok_or_else(|| unknown("datatype", datatype, &DATATYPES.map(|(name, _)| name)))
}

pub fn name(dtype: DType) -> Result<&'static str> {
    let found = DATATYPES
        .iter()
        .find(|(_, known)| *known == dtype)
        .map(|&(name, _)| name);
    found.ok_or_else(|| {
        mismatch(
            ErrorKind::Unsupported,
            "a dtype that the protocol has",
            dtype,
        )
    })
}
