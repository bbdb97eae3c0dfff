//! One open file, and its tensors.

use std::collections::{BTreeMap, HashSet};

use super::encoding::read_strings;
use super::header::{self, Header, PREAMBLE, SIGNATURE};
use super::metadata::{OWN_KEY, Own};
use super::stored_spec;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::reflect::{Content, Entry, Input, blame_the_file};
use crate::spec::{AnySpec, TensorShape, TensorSpec};
use crate::tensor::{DynTensor, FileRange, dims_of_bytes};

pub(crate) struct Shard<'a> {
    pub(crate) entries: Vec<Entry>,
    pub(crate) metadata: BTreeMap<String, String>,
    pub(crate) stored: Option<AnySpec>,
    pub(crate) tensors: Tensors<'a>,
}

pub(crate) struct Tensors<'a> {
    input: Input<'a>,
    /// One for each of the shard's entries.
    located: Vec<header::Entry>,
}

impl<'a> Shard<'a> {
    /// Reads the header, and the stored spec if the file is ours.
    pub(crate) fn open(input: Input<'a>) -> Result<Self> {
        let size = input.size();
        let length = header::length(
            input.range(0, size.min(SIGNATURE as u64))?.as_slice()?,
            size,
        )?;
        let json = input.range(PREAMBLE as u64, length as u64)?;
        let Header {
            entries: mut located,
            metadata,
        } = Header::parse(json.as_slice()?, size)?;

        let mut metadata: BTreeMap<String, String> = metadata.into_iter().collect();
        let own = metadata
            .remove(OWN_KEY)
            .map(|json| Own::parse(&json, &mut located))
            .transpose()?;
        let Own { spec, tied } = own.unwrap_or_default();
        let mut entries: Vec<Entry> = located.iter().map(to_entry).collect();
        for (source, entry) in stored_spec::tied_entries(&tied, &entries)? {
            entries.push(entry);
            located.push(located[source].clone());
        }
        spec.iter()
            .try_for_each(|spec| stored_spec::check(spec, &entries, &HashSet::new()))?;
        Ok(Self {
            entries,
            metadata,
            stored: spec,
            tensors: Tensors { input, located },
        })
    }
}

fn to_entry(entry: &header::Entry) -> Entry {
    let content = match entry.dtype {
        Some(dtype) => Content::Tensor(TensorSpec::new(
            dtype,
            TensorShape::exact(entry.dims.clone()),
        )),
        None => Content::Packed {
            dtype: entry.file_dtype.name,
            bits: entry.file_dtype.bits,
            dims: entry.dims.to_vec(),
        },
    };
    Entry::new(entry.key.as_str(), content)
}

impl Tensors<'_> {
    /// Reads entries into one buffer, each aligned whatever its place in the file.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let wanted = || positions.iter().map(|&position| &self.located[position]);
        let range_of = |entry: &header::Entry| {
            let alignment = entry.file_dtype.bits.div_ceil(8).into();
            FileRange::new(
                entry.bytes.start,
                entry.bytes.end - entry.bytes.start,
                alignment,
            )
        };
        let bytes = self
            .input
            .ranges(&wanted().map(range_of).collect::<Vec<_>>())?;
        wanted()
            .zip(bytes)
            .map(|(entry, bytes)| decode(entry, bytes).map_err(blame_the_file))
            .collect()
    }
}

fn decode(entry: &header::Entry, bytes: DynTensor) -> Result<DynTensor> {
    match entry.dtype {
        Some(DType::String) => read_strings(&entry.dims, bytes.as_slice()?),
        Some(dtype) => bytes.reinterpret(dtype, &entry.dims),
        None => bytes.with_dims(&dims_of_bytes(entry.file_dtype.bits, &entry.dims)),
    }
}
