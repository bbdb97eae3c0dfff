//! Telling a file's format from its first bytes.

use std::collections::BTreeMap;

use crate::error::{ErrorKind, Result};
use crate::formats::safetensors::{Shard, in_tensor};
use crate::reflect::{Content, Entry, Input};
use crate::spec::AnySpec;
use crate::tensor::{DynTensor, element_count};

/// Reads the tensors at these positions among a file's entries.
pub(super) type Reader<'a> = Box<dyn Fn(&[usize]) -> Result<Vec<DynTensor>> + Send + Sync + 'a>;

/// One file, with its header read.
pub(super) struct Listed<'a> {
    pub(super) entries: Vec<Entry>,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) stored: Option<AnySpec>,
    pub(super) read: Reader<'a>,
}

pub(super) fn list(input: Input<'_>) -> Result<Listed<'_>> {
    let listed = list_safetensors(input)?;
    for entry in &listed.entries {
        let dims = match &entry.content {
            Content::Tensor(spec) => spec.shape.as_fully_defined().unwrap_or_default(),
            Content::Packed { dims, .. } => dims,
            _ => continue,
        };
        element_count(dims).map_err(|error| in_tensor(&entry.key)(error.with_kind(ErrorKind::Format)))?;
    }
    Ok(listed)
}

fn list_safetensors(input: Input<'_>) -> Result<Listed<'_>> {
    let Shard { entries, metadata, stored, tensors } = Shard::open(input)?;
    Ok(Listed { entries, metadata, stored, read: Box::new(move |positions| tensors.read(positions)) })
}
