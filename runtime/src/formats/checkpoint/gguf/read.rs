//! One open file: its tensors, then its metadata, as entries.

use std::collections::BTreeMap;

use super::header::{GgufHeader, GgufPart};
use crate::base::error::{Result, bail};
use crate::base::scalar::Static;
use crate::reflect::{Content, Entry, Input};
use crate::spec::TensorSpec;
use crate::tensor::{DynTensor, FileRange};

pub(crate) struct GgufFile<'a> {
    input: Input<'a>,
    header: GgufHeader,
}

impl<'a> GgufFile<'a> {
    pub(crate) fn open(input: Input<'a>) -> Result<Self> {
        let header = GgufHeader::read(input.clone())?;
        Ok(Self { input, header })
    }

    pub(crate) fn part(&self) -> Option<GgufPart> {
        self.header.part
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        let metadata = self.header.metadata.iter().map(|(key, value)| {
            let content = match value {
                Ok(value) if value.dims().is_empty() => Content::Scalar(value.clone()),
                Ok(array) => Content::Tensor(TensorSpec::from_tensor(array)),
                &Err(what) => Content::Unreadable(what.into()),
            };
            Entry {
                is_metadata: true,
                ..Entry::new(key, content)
            }
        });
        let tensors = self.header.tensors.iter().map(|(entry, _)| entry.clone());
        tensors.chain(metadata).collect()
    }

    /// The metadata that are no arrays.
    pub(crate) fn text(&self) -> BTreeMap<String, String> {
        let scalars = self.header.metadata.iter().filter_map(|(key, value)| {
            let scalar = value
                .as_ref()
                .ok()
                .filter(|value| value.dims().is_empty())?;
            let text = match Static::from_tensor(scalar)? {
                Static::Str(text) => text.into(),
                other => other.to_string(),
            };
            Some((key.clone(), text))
        });
        scalars.collect()
    }

    /// Reads the tensors into one buffer.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let GgufHeader {
            tensors, metadata, ..
        } = &self.header;
        let stored = positions
            .iter()
            .filter_map(|&position| tensors.get(position));
        let ranges =
            stored.map(|(_, bytes)| FileRange::new(bytes.start, bytes.end - bytes.start, 8));
        let mut read = self.input.ranges(&Vec::from_iter(ranges), None)?;
        for (index, &position) in positions.iter().enumerate() {
            let Some((entry, _)) = tensors.get(position) else {
                match &metadata[position - tensors.len()].1 {
                    Ok(value) => read.insert(index, value.clone()),
                    Err(what) => bail!(Unsupported, "expected a tensor, found {what}"),
                }
                continue;
            };
            if let Some((dtype, dims)) = entry.content.layout() {
                read[index] = read[index].reinterpret(dtype, dims)?;
            }
        }
        Ok(read)
    }
}
