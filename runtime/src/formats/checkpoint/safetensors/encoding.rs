//! Dtypes as the format names them, and the two that it lacks.

use std::io::{self, Write};

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::tensor::{DynTensor, element_count, reserve};

/// The size of each length at the start of a string tensor.
const LENGTH: usize = size_of::<u64>();

/// One of the format's dtypes.
#[derive(Clone, Copy)]
pub(super) struct FileDType {
    pub(super) name: &'static str,
    pub(super) bits: u8,
    /// `None` if we have no such element type. The tensor is then read as bytes.
    pub(super) ours: Option<DType>,
}

const FILE_DTYPES: [(&str, u8, Option<DType>); 22] = [
    ("BOOL", 8, Some(DType::Bool)),
    ("I8", 8, Some(DType::I8)),
    ("I16", 16, Some(DType::I16)),
    ("I32", 32, Some(DType::I32)),
    ("I64", 64, Some(DType::I64)),
    ("U8", 8, Some(DType::U8)),
    ("U16", 16, Some(DType::U16)),
    ("U32", 32, Some(DType::U32)),
    ("U64", 64, Some(DType::U64)),
    ("F16", 16, Some(DType::F16)),
    ("BF16", 16, Some(DType::BF16)),
    ("F32", 32, Some(DType::F32)),
    ("F64", 64, Some(DType::F64)),
    ("C64", 64, Some(DType::C64)),
    ("F8_E4M3", 8, Some(DType::F8E4M3)),
    ("F8_E5M2", 8, Some(DType::F8E5M2)),
    ("F8_E4M3FNUZ", 8, None),
    ("F8_E5M2FNUZ", 8, None),
    ("F8_E8M0", 8, None),
    ("F6_E2M3", 6, None),
    ("F6_E3M2", 6, None),
    ("F4", 4, None),
];

impl FileDType {
    fn all() -> impl Iterator<Item = Self> {
        FILE_DTYPES
            .into_iter()
            .map(|(name, bits, ours)| Self { name, bits, ours })
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::all().find(|dtype| dtype.name == name)
    }

    pub(super) fn packed(name: &str) -> Result<Self> {
        match Self::named(name) {
            Some(dtype) if dtype.ours.is_none() => Ok(dtype),
            _ => bail!(
                Unsupported,
                "expected a packed dtype of safetensors, found `{name:.80}`"
            ),
        }
    }

    /// What a tensor of `dtype` is stored as.
    pub(super) fn carrying(dtype: DType) -> Result<Self> {
        let carrier = match dtype {
            DType::String => DType::U8,
            DType::C128 => DType::F64,
            other => other,
        };
        let found = Self::all().find(|dtype| dtype.ours == Some(carrier));
        found.ok_or_else(|| {
            Error::mismatch(ErrorKind::Unsupported, "a dtype that can be stored", dtype)
        })
    }
}

/// The bytes that [`write`] takes for these strings.
pub(super) fn size_of_strings(strings: &[String]) -> usize {
    strings.iter().map(|text| LENGTH + text.len()).sum()
}

/// Numbers are written as they lie in memory; strings as all their lengths, then all their UTF-8.
pub(super) fn write(tensor: &DynTensor, to: &mut dyn Write) -> io::Result<()> {
    let Some(strings) = tensor.elements::<String>() else {
        return to.write_all(tensor.as_bytes().unwrap_or_default());
    };
    strings
        .iter()
        .try_for_each(|text| to.write_all(&(text.len() as u64).to_le_bytes()))?;
    strings
        .iter()
        .try_for_each(|text| to.write_all(text.as_bytes()))
}

/// Whether a tensor with the `stored` dims can carry one of `dtype` and `dims`.
pub(super) fn can_carry(stored: &[usize], dtype: DType, dims: &[usize]) -> bool {
    match (dtype, stored) {
        (DType::C128, [outer @ .., 2]) => outer == dims,
        (DType::String, &[size]) => element_count(dims).is_ok_and(|count| count <= size / LENGTH),
        _ => false,
    }
}

pub(super) fn read_strings(dims: &[usize], bytes: &[u8]) -> Result<DynTensor> {
    let count = element_count(dims)?;
    let Some((lengths, mut rest)) = bytes.split_at_checked(count.saturating_mul(LENGTH)) else {
        bail!(
            Format,
            "expected the lengths of {count} strings, found {} bytes",
            bytes.len()
        );
    };
    let mut strings = reserve(count)?;
    for (index, &length) in lengths.as_chunks::<LENGTH>().0.iter().enumerate() {
        let length = u64::from_le_bytes(length);
        let Some(text) = usize::try_from(length)
            .ok()
            .and_then(|length| rest.split_off(..length))
        else {
            bail!(
                Format,
                "expected {length} bytes for string {index}, found {}",
                rest.len()
            );
        };
        let mut owned = reserve(text.len())?;
        owned.extend_from_slice(text);
        match String::from_utf8(owned) {
            Ok(text) => strings.push(text),
            Err(error) => bail!(Format, "expected UTF-8 in string {index}, found an {error}"),
        }
    }
    if !rest.is_empty() {
        bail!(
            Format,
            "expected the bytes to end with the last string, found {} more",
            rest.len()
        );
    }
    DynTensor::flat(strings).with_dims(dims)
}
