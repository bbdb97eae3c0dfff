//! Laying a value out as a file, and streaming it.

use std::cmp::Reverse;
use std::io::Write;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::encoding::{self, FileDType};
use super::header::{LONGEST_HEADER, METADATA, PREAMBLE};
use super::metadata::{self, Encoded};
use super::{cannot, in_tensor};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{LeafRef, Read, exact_spec};
use crate::spec::Layout;
use crate::tensor::{DimVec, DynTensor, element_count, show_dims};

/// The tensors start at a multiple of this.
const ALIGNMENT: usize = 64;

/// A file that is ready to be written: all that can be wrong with the value has been found.
pub(super) struct Contents<'a> {
    header: Vec<u8>,
    tensors: Vec<(String, Item<'a>)>,
}

struct Item<'a> {
    dtype: DType,
    dims: DimVec,
    file_dtype: FileDType,
    size: u64,
    data: Data<'a>,
}

enum Data<'a> {
    Host(DynTensor),
    /// Copied to the host only when its turn comes, so that a model on a device is never there whole.
    Foreign(LeafRef<'a>),
}

#[derive(Serialize)]
struct HeaderEntry {
    dtype: &'static str,
    shape: Vec<u64>,
    data_offsets: [u64; 2],
}

impl<'a> Item<'a> {
    fn new(dtype: DType, dims: &[usize], data: Data<'a>) -> Result<Self> {
        let size = match &data {
            Data::Host(tensor) if dtype == DType::String => {
                encoding::size_of_strings(tensor.as_slice()?) as u64
            }
            _ => (element_count(dims)? as u64).saturating_mul(dtype.stride() as u64),
        };
        Ok(Self { dtype, dims: DimVec::new(dims), file_dtype: FileDType::carrying(dtype)?, size, data })
    }

    fn stored_shape(&self) -> Vec<u64> {
        let dims = self.dims.iter().map(|&size| size as u64);
        match self.dtype {
            DType::String => vec![self.size],
            DType::C128 => dims.chain([2]).collect(),
            _ => dims.collect(),
        }
    }

    fn to_host(&self) -> Result<DynTensor> {
        let mut parts = match self.data {
            Data::Host(ref tensor) => return Ok(tensor.clone()),
            Data::Foreign(leaf) => leaf.parts()?,
        };
        parts
            .pop()
            .filter(|tensor| tensor.dtype() == self.dtype && *tensor.dim_vec() == self.dims)
            .ok_or_else(|| {
                let expected = format!("`Leaf::to_dyn` to give {}{}", self.dtype, show_dims(&self.dims));
                Error::mismatch(ErrorKind::Invalid, expected, "another dtype or shape")
            })
    }
}

impl<'a> Contents<'a> {
    pub(super) fn of(value: &'a dyn Read) -> Result<Self> {
        let (spec, keys) = metadata::assign_keys(&exact_spec(value.__node()))?;
        let (mut items, mut parts) = (Vec::with_capacity(keys.len()), Vec::new());
        value.try_leaves(&mut |leaf| {
            if leaf.host.is_none() && leaf.layout() == Layout::Dense && leaf.dtype() != DType::String {
                items.push(Item::new(leaf.dtype(), &leaf.dims(), Data::Foreign(leaf))?);
                return Ok(());
            }
            leaf.push_parts(&mut parts)?;
            for part in parts.drain(..) {
                items.push(Item::new(part.dtype(), &part.dim_vec().clone(), Data::Host(part))?);
            }
            Ok(())
        })?;
        let mut tensors: Vec<_> = keys.into_iter().zip(items).collect();
        // The format allows no padding between tensors. Wider elements go first, which aligns them all.
        tensors.sort_by_key(|(_, item)| Reverse(item.file_dtype.bits));

        let encoded = tensors.iter().filter(|(_, item)| item.file_dtype.ours != Some(item.dtype));
        let encoded =
            encoded.map(|(key, item)| (key.as_str(), Encoded { dtype: item.dtype, shape: &*item.dims }));
        let metadata = metadata::to_json(&spec, encoded.collect())?;
        let mut header =
            header_json(&metadata, &tensors).map_err(|error| Error::new(ErrorKind::Format, error))?;
        header.resize((PREAMBLE + header.len()).next_multiple_of(ALIGNMENT) - PREAMBLE, b' ');
        if header.len() > LONGEST_HEADER {
            bail!(
                Limit,
                "expected a header of at most {LONGEST_HEADER} bytes, found one of {}",
                header.len()
            );
        }
        Ok(Self { header, tensors })
    }

    pub(super) fn size(&self) -> u64 {
        let start = (PREAMBLE + self.header.len()) as u64;
        self.tensors.iter().fold(start, |end, (_, item)| end.saturating_add(item.size))
    }

    pub(super) fn write(&self, to: &mut dyn Write) -> Result<()> {
        let failed = cannot("write the file");
        to.write_all(&(self.header.len() as u64).to_le_bytes()).map_err(&failed)?;
        to.write_all(&self.header).map_err(&failed)?;
        self.tensors.iter().try_for_each(|(key, item)| {
            encoding::write(&item.to_host().map_err(in_tensor(key))?, to).map_err(&failed)
        })
    }
}

fn header_json(metadata: &str, tensors: &[(String, Item<'_>)]) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::Serializer::new(Vec::new());
    let mut map = json.serialize_map(None)?;
    map.serialize_entry(METADATA, &std::collections::BTreeMap::from([(metadata::KEY, metadata)]))?;
    let mut start = 0u64;
    for (key, item) in tensors {
        let end = start.saturating_add(item.size);
        let entry = HeaderEntry {
            dtype: item.file_dtype.name,
            shape: item.stored_shape(),
            data_offsets: [start, end],
        };
        map.serialize_entry(key, &entry)?;
        start = end;
    }
    map.end()?;
    Ok(json.into_inner())
}
