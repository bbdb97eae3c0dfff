//! The header of a file: parsed, and held to the file's size before any tensor is read.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::encoding::FileDType;
use super::in_tensor;
use super::json::{JsonDims, JsonPairs, distinct, parse_json};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief};
use crate::tensor::{DimVec, show_dims};

/// The bytes before the header, which hold its length.
pub(super) const PREAMBLE: usize = 8;

/// The format's own limit on the header's length.
pub(super) const LONGEST_HEADER: usize = 100_000_000;

/// The one key of a header that names no tensor.
pub(super) const METADATA: &str = "__metadata__";

/// Enough of a file's start to tell what kind of file it is.
pub(crate) const SIGNATURE: usize = 64;

pub(super) struct StoredTensor {
    pub(super) key: Name,
    pub(super) file_dtype: FileDType,
    /// With `dims`, what the tensor is once decoded.
    pub(super) dtype: Option<DType>,
    pub(super) dims: DimVec,
    /// From the start of the file.
    pub(super) bytes: Range<u64>,
}

/// The length that a file claims for its header, if it starts as one of ours can.
pub(crate) fn plausible_length(start: &[u8]) -> Option<u64> {
    let claimed = u64::from_le_bytes(*start.first_chunk()?);
    (opens_json(start) && claimed <= LONGEST_HEADER as u64).then_some(claimed)
}

fn opens_json(start: &[u8]) -> bool {
    start
        .get(PREAMBLE)
        .is_none_or(|&byte| byte == b'{' || byte.is_ascii_whitespace())
}

/// The length of the header, given the first [`SIGNATURE`] bytes of a file of `size` bytes.
pub(super) fn length(start: &[u8], size: u64) -> Result<usize> {
    let claimed = start.first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
    // A good length can start like a pickle, so signatures only explain a bad one.
    match (plausible_length(start), claimed, other_format(start)) {
        (Some(length), ..) if length + PREAMBLE as u64 <= size => Ok(length as usize),
        (Some(length), ..) => Err(truncated("at least ", length + PREAMBLE as u64, size)),
        (None, None, _) => Err(truncated("at least ", PREAMBLE as u64, size)),
        (None, _, Some(other)) => bail!(Format, "expected a safetensors file, found {other}"),
        (None, Some(length), None) if opens_json(start) => bail!(
            Format,
            "expected a header of at most {LONGEST_HEADER} bytes, found a length of {length} in a file of {size} bytes"
        ),
        (None, ..) => {
            bail!(
                Format,
                "expected a safetensors file, found no JSON header after its first 8 bytes"
            )
        }
    }
}

fn truncated(bound: &str, expected: u64, found: u64) -> Error {
    let message = format!("the file is truncated: expected {bound}{expected} bytes, found {found}");
    Error::new(ErrorKind::Format, message)
}

pub(super) fn other_format(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        _ if start.starts_with(b"version https://git-lfs") => {
            "a Git LFS pointer; `git lfs pull` fetches the file"
        }
        [0x80, 2..=5, ..] => {
            "a Python pickle, which is never run; the feature `torch` reads those of `torch.save`"
        }
        [b'P', b'K', 3, 4, ..] => {
            "a zip archive, such as a PyTorch pickle or an .npz; the features `torch` and `npz` read those"
        }
        [b'G', b'G', b'U', b'F', ..] => "a GGUF file; the feature `gguf` reads those",
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            "a NumPy .npy file; the feature `npz` reads those"
        }
        [0x89, b'H', b'D', b'F', ..] => "an HDF5 file",
        [b'<', b'!' | b'h' | b'?', ..] => "a web page",
        [b'{', b'"' | b' ' | b'\n' | b'\r', ..] => {
            "JSON; the name of an index of shards must end in `.json`"
        }
        _ => return None,
    })
}

/// The tensors in the order of their bytes, which must fill a file of `size` bytes, and the
/// metadata.
pub(super) fn parse(
    json: &[u8],
    size: u64,
) -> Result<(Vec<StoredTensor>, BTreeMap<String, String>)> {
    let RawHeader { tensors, metadata } = parse_json("header", json)?;
    distinct(tensors.iter().map(|(key, _)| key))?;
    let data_start = (PREAMBLE + json.len()) as u64;
    let mut tensors = tensors
        .into_iter()
        .map(|(key, raw)| raw.check(&key, data_start).map_err(in_tensor(&key)))
        .collect::<Result<Vec<_>>>()?;
    tensors.sort_by_key(|tensor| (tensor.bytes.start, tensor.bytes.end));

    let (mut end, mut previous) = (data_start, "");
    for StoredTensor { key, bytes, .. } in &tensors {
        if bytes.start != end {
            let fault = if bytes.start < end {
                format!("overlaps `{}`", brief(previous))
            } else {
                "leaves a gap".into()
            };
            let [expected, found] = [end, bytes.start].map(|offset| offset - data_start);
            let key = brief(key);
            bail!(
                Format,
                "tensor `{key}`: expected the offset {expected}, found {found}, which {fault}"
            );
        }
        (end, previous) = (bytes.end, key);
    }
    if end > size {
        return Err(truncated("", end, size));
    } else if end < size {
        bail!(
            Format,
            "expected the file to end with its last tensor, at {end} bytes, found {size}"
        );
    }
    Ok((tensors, metadata.into_iter().collect()))
}

struct RawHeader {
    tensors: Vec<(String, RawEntry)>,
    metadata: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tensor's dtype, shape and data_offsets")]
struct RawEntry {
    dtype: String,
    shape: JsonDims,
    data_offsets: [u64; 2],
}

impl RawEntry {
    fn check(self, key: &str, data_start: u64) -> Result<StoredTensor> {
        let (JsonDims(dims), [start, end]) = (self.shape, self.data_offsets);
        let Some(file_dtype) = FileDType::named(&self.dtype) else {
            bail!(
                Format,
                "expected a safetensors dtype, found `{}`",
                brief(&self.dtype)
            );
        };
        let Some(last) = data_start.checked_add(end).filter(|_| start <= end) else {
            bail!(
                Format,
                "expected ascending offsets inside the file, found [{start}, {end}]"
            );
        };
        let bits = dims
            .iter()
            .try_fold(u128::from(file_dtype.bits), |bits, &size| {
                bits.checked_mul(size as u128)
            });
        if bits != Some(u128::from(end - start) * 8) {
            let needed = bits.map_or("countless".into(), |bits| bits.div_ceil(8).to_string());
            let (name, dims) = (file_dtype.name, brief(show_dims(&dims)));
            bail!(
                Format,
                "expected {needed} bytes for {name}{dims}, found the offsets [{start}, {end}]"
            );
        }
        Ok(StoredTensor {
            key: key.into(),
            file_dtype,
            dtype: file_dtype.ours,
            dims,
            bytes: data_start + start..last,
        })
    }
}

impl<'de> Deserialize<'de> for RawHeader {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct HeaderVisitor;
        impl<'de> Visitor<'de> for HeaderVisitor {
            type Value = RawHeader;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object of tensors")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RawHeader, A::Error> {
                let (mut tensors, mut metadata) = (Vec::new(), None::<Option<JsonPairs<String>>>);
                while let Some(key) = map.next_key::<String>()? {
                    let located =
                        |error| de::Error::custom(format_args!("`{}`: {error}", brief(&key)));
                    if key != METADATA {
                        let entry = map.next_value().map_err(located)?;
                        tensors.push((key, entry));
                    } else if metadata
                        .replace(map.next_value().map_err(located)?)
                        .is_some()
                    {
                        return Err(de::Error::duplicate_field(METADATA));
                    }
                }
                Ok(RawHeader {
                    tensors,
                    metadata: metadata.flatten().map(|pairs| pairs.0).unwrap_or_default(),
                })
            }
        }
        from.deserialize_map(HeaderVisitor)
    }
}
