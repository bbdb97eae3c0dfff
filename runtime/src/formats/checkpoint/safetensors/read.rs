//! One open file, and its tensors.

use std::collections::BTreeMap;

use super::encoding::read_strings;
use super::header::{self, PREAMBLE, SIGNATURE, StoredTensor};
use super::metadata::{OWN_KEY, OwnMetadata};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::reflect::{Content, Entry, Input, blame_the_file, write_tensor};
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DynTensor, FileRange, dims_of_bytes};

pub(crate) struct SafetensorsFile<'a> {
    input: Input<'a>,
    tensors: Vec<StoredTensor>,
}

impl<'a> SafetensorsFile<'a> {
    /// Reads the header. It gives the user's metadata and ours apart.
    pub(crate) fn open(input: Input<'a>) -> Result<(Self, BTreeMap<String, String>, OwnMetadata)> {
        let size = input.size();
        let start = input.range(0, size.min(SIGNATURE as u64))?;
        let length = header::length(start.as_slice()?, size)?;
        let json = input.range(PREAMBLE as u64, length as u64)?;
        let (mut tensors, mut metadata) = header::parse(json.as_slice()?, size)?;
        let own = match metadata.remove(OWN_KEY) {
            Some(json) => OwnMetadata::parse(&json, &mut tensors)?,
            None => OwnMetadata::default(),
        };
        Ok((Self { input, tensors }, metadata, own))
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.tensors.iter().map(to_entry).collect()
    }

    /// Reads entries into one buffer, each aligned whatever its place in the file.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let wanted = || positions.iter().map(|&position| &self.tensors[position]);
        let range_of = |StoredTensor {
                            bytes, file_dtype, ..
                        }: &StoredTensor| {
            let alignment = file_dtype.bits.div_ceil(8).into();
            FileRange::new(bytes.start, bytes.end - bytes.start, alignment)
        };
        let ranges: Vec<_> = wanted().map(range_of).collect();
        wanted()
            .zip(self.input.ranges(&ranges, None)?)
            .map(|(tensor, bytes)| decode(tensor, bytes).map_err(blame_the_file))
            .collect()
    }
}

fn to_entry(tensor: &StoredTensor) -> Entry {
    let content = match tensor.dtype {
        Some(dtype) => Content::Tensor(TensorSpec::new(
            dtype,
            TensorShape::exact(tensor.dims.clone()),
        )),
        None => Content::Packed {
            dtype: tensor.file_dtype.name,
            bits: tensor.file_dtype.bits,
            dims: tensor.dims.to_vec(),
        },
    };
    Entry::new(tensor.key.as_str(), content)
}

fn decode(tensor: &StoredTensor, bytes: DynTensor) -> Result<DynTensor> {
    match tensor.dtype {
        Some(DType::String) => read_strings(&tensor.dims, bytes.as_slice()?),
        // Pillow's masks have 255 for true. Any other byte above 1 is taken for damage.
        Some(DType::Bool) if bytes.as_slice::<u8>()?.contains(&255) => {
            write_tensor(DType::Bool, &tensor.dims, |bools| {
                for (to, &byte) in bools.iter_mut().zip(bytes.as_slice::<u8>()?) {
                    *to = if byte == 255 { 1 } else { byte };
                }
                Ok(())
            })
        }
        Some(dtype) => bytes.reinterpret(dtype, &tensor.dims),
        None => bytes.with_dims(&dims_of_bytes(tensor.file_dtype.bits, &tensor.dims)),
    }
}
