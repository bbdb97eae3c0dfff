//! The header: metadata, then the name, dims, type and offset of each tensor.

use std::ops::Range;

use super::values::{HeaderReader, MetadataValue};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::Static;
use crate::base::text::{brief, first_repeated};
use crate::reflect::{Content, Entry, Input};
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{BlockType, element_count};

pub(crate) const MAGIC: &[u8] = b"GGUF";

const USUAL_ALIGNMENT: u64 = 32;

/// llama.cpp has 4. Its Python package writes more.
const MOST_DIMS: u32 = 8;

/// Of metadata, and of tensors. The largest models have a few thousand.
const MOST_ENTRIES: u64 = 1 << 18;

/// The place of a file among those of a split checkpoint.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct GgufPart {
    /// From 0.
    pub(crate) number: u64,
    pub(crate) count: u64,
    /// In all parts together.
    pub(crate) tensors: u64,
}

pub(super) struct GgufHeader {
    pub(super) metadata: Vec<(String, MetadataValue)>,
    /// Each with its bytes in the file.
    pub(super) tensors: Vec<(Entry, Range<u64>)>,
    pub(super) part: Option<GgufPart>,
}

impl GgufHeader {
    pub(super) fn read(input: Input<'_>) -> Result<Self> {
        let reader = &mut HeaderReader::new(input);
        let _magic = reader.u32()?;
        match reader.u32()? {
            2 | 3 => {}
            version if matches!(version.swap_bytes(), 2 | 3) => {
                bail!(
                    Format,
                    "expected a little-endian GGUF file, found a big-endian one"
                )
            }
            version => bail!(Format, "expected version 2 or 3 of GGUF, found {version}"),
        }
        let (tensor_count, metadata_count) = (reader.u64()?, reader.u64()?);
        let mut header = Self {
            metadata: named(reader, metadata_count, "metadata", HeaderReader::value)?,
            tensors: Vec::new(),
            part: None,
        };
        let tensors = named(reader, tensor_count, "tensor", tensor_info)?;
        let keys = header.metadata.iter().map(|(key, _)| &**key);
        if let Some(key) = first_repeated(keys.chain(tensors.iter().map(|(key, _)| &**key))) {
            bail!(
                Format,
                "expected each key once, found the duplicate `{}`",
                brief(key)
            );
        }
        header.place(tensors, reader)?;
        header.part = header.take_part()?;
        Ok(header)
    }

    fn number(&self, key: &str) -> Result<Option<u64>> {
        let Some((_, value)) = self.metadata.iter().find(|(own, _)| own == key) else {
            return Ok(None);
        };
        let scalar = value.as_ref().ok().filter(|value| value.dims().is_empty());
        let whole = scalar.and_then(|value| value.cast(DType::U64).ok());
        match whole.as_ref().and_then(|whole| whole.elements::<u64>()) {
            Some(&[number]) => Ok(Some(number)),
            _ => {
                let found = scalar.and_then(Static::from_tensor);
                let found = found.map_or("another kind of value".into(), brief);
                bail!(Format, "expected a count for `{key}`, found {found}")
            }
        }
    }

    /// Adds the tensors, whose offsets count from the first aligned byte after the header.
    fn place(
        &mut self,
        tensors: Vec<(String, TensorInfo)>,
        reader: &HeaderReader<'_>,
    ) -> Result<()> {
        let alignment = self.number("general.alignment")?.unwrap_or(USUAL_ALIGNMENT);
        if !alignment.is_power_of_two() {
            bail!(
                Format,
                "expected a power of two for `general.alignment`, found {alignment}"
            );
        }
        let data = u128::from(reader.position.next_multiple_of(alignment));
        for (
            key,
            TensorInfo {
                content,
                offset,
                len,
            },
        ) in tensors
        {
            let (start, name) = (data + u128::from(offset), brief(&key));
            if !offset.is_multiple_of(alignment) {
                bail!(
                    Format,
                    "expected the offset of `{name}` to be a multiple of {alignment}, found {offset}"
                );
            }
            if start + len > reader.size.into() {
                bail!(
                    Format,
                    "the file is truncated: expected at least {} bytes for `{name}`, found {}",
                    start + len,
                    reader.size
                );
            }
            self.tensors
                .push((Entry::new(key, content), start as u64..(start + len) as u64));
        }
        let mut in_order =
            Vec::from_iter(self.tensors.iter().filter(|(_, bytes)| !bytes.is_empty()));
        in_order.sort_by_key(|(_, bytes)| bytes.start);
        if let Some(pair) = in_order
            .windows(2)
            .find(|pair| pair[0].1.end > pair[1].1.start)
        {
            let [first, second] = [0, 1].map(|index| brief(&pair[index].0.key));
            bail!(
                Format,
                "expected tensors that do not overlap, found `{first}` and `{second}`"
            );
        }
        Ok(())
    }

    /// Removes the keys that say how a checkpoint was split, as they are no part of it.
    fn take_part(&mut self) -> Result<Option<GgufPart>> {
        const KEYS: [&str; 3] = ["split.no", "split.count", "split.tensors.count"];
        let [number, count, tensors] = KEYS.map(|key| self.number(key));
        self.metadata
            .retain(|(key, _)| !KEYS.contains(&key.as_str()));
        match (number?, count?, tensors?) {
            // A merged file keeps the keys, with a count of 0.
            (_, None | Some(0 | 1), _) => Ok(None),
            (Some(number), Some(count), Some(tensors)) if number < count => Ok(Some(GgufPart {
                number,
                count,
                tensors,
            })),
            _ => bail!(
                Format,
                "expected `split.tensors.count`, and a `split.no` below `split.count`, found a part without them"
            ),
        }
    }
}

/// So many things, each after its name.
fn named<'a, T>(
    reader: &mut HeaderReader<'a>,
    count: u64,
    kind: &str,
    read: impl Fn(&mut HeaderReader<'a>) -> Result<T>,
) -> Result<Vec<(String, T)>> {
    if count > MOST_ENTRIES {
        bail!(
            Format,
            "expected at most {MOST_ENTRIES} {kind} keys, found {count}"
        );
    }
    let one = |_| {
        let Some(name) = reader.string()? else {
            bail!(Format, "expected a {kind} key in UTF-8, found other bytes");
        };
        let thing = read(reader)
            .map_err(|error| error.context(format_args!("{kind} `{}`", brief(&name))))?;
        Ok((name, thing))
    };
    (0..count).map(one).collect()
}

struct TensorInfo {
    content: Content,
    offset: u64,
    /// In bytes. It is 0 for an unknown type.
    len: u128,
}

fn tensor_info(reader: &mut HeaderReader<'_>) -> Result<TensorInfo> {
    let rank = reader.u32()?;
    if rank > MOST_DIMS {
        bail!(Format, "expected at most {MOST_DIMS} dims, found {rank}");
    }
    let size = |_| Ok(usize::try_from(reader.u64()?).unwrap_or(usize::MAX));
    let mut dims = (0..rank).map(size).collect::<Result<Vec<_>>>()?;
    // GGUF lists the innermost axis first.
    dims.reverse();
    let count = element_count(&dims).map_err(malformed)? as u128;
    let (id, offset) = (reader.u32()?, reader.u64()?);
    let (content, len) = match (plain_dtype(id), BlockType::with_id(id)) {
        (Some(dtype), _) => {
            let shape = TensorShape::try_from(&dims[..]).map_err(malformed)?;
            (
                Content::Tensor(TensorSpec::new(dtype, shape)),
                count * dtype.stride() as u128,
            )
        }
        (_, Some(blocks)) => {
            let (dtype, bytes) = (blocks.name, blocks.byte_count(&dims).map_err(malformed)?);
            (Content::Quantized { dtype, dims, bytes }, bytes as u128)
        }
        _ => (
            Content::Unreadable(format!("a tensor of the unknown GGML type {id}")),
            0,
        ),
    };
    Ok(TensorInfo {
        content,
        offset,
        len,
    })
}

fn malformed(error: Error) -> Error {
    error.with_kind(ErrorKind::Format)
}

fn plain_dtype(id: u32) -> Option<DType> {
    Some(match id {
        0 => DType::F32,
        1 => DType::F16,
        24 => DType::I8,
        25 => DType::I16,
        26 => DType::I32,
        27 => DType::I64,
        28 => DType::F64,
        30 => DType::BF16,
        _ => return None,
    })
}
