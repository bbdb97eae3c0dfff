//! Telling a file's format from its first bytes.

use std::collections::BTreeMap;

use crate::base::error::{ErrorKind, Result};
#[cfg(any(feature = "npz", feature = "torch"))]
use crate::formats::checkpoint::arrays::Archive;
#[cfg(feature = "npz")]
use crate::formats::checkpoint::npz;
use crate::formats::checkpoint::safetensors::{
    SIGNATURE, Shard, Tensors, in_tensor, plausible_length,
};
#[cfg(feature = "torch")]
use crate::formats::checkpoint::torch;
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

impl<'a> Listed<'a> {
    fn new<F: Send + Sync + 'a>(
        (entries, file): (Vec<Entry>, F),
        read: fn(&F, &[usize]) -> Result<Vec<DynTensor>>,
    ) -> Self {
        let read = Box::new(move |positions: &[usize]| read(&file, positions));
        Self {
            entries,
            metadata: BTreeMap::new(),
            stored: None,
            read,
        }
    }
}

pub(super) fn list(input: Input<'_>) -> Result<Listed<'_>> {
    let start = input.range(0, input.size().min(SIGNATURE as u64))?;
    let listed = match start.as_slice()? {
        // The length of a safetensors header can start like any signature.
        start if plausible_length(start).is_some() => list_safetensors(input)?,
        #[cfg(any(feature = "npz", feature = "torch"))]
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => list_archive(Archive::open(input)?)?,
        #[cfg(feature = "npz")]
        start if start.starts_with(npz::MAGIC) => {
            Listed::new(npz::Arrays::of_npy(input)?, npz::Arrays::read)
        }
        #[cfg(feature = "torch")]
        start if torch::is_legacy(start) => {
            Listed::new(torch::Tensors::of_legacy(input)?, torch::Tensors::read)
        }
        // Its error says what the file seems to be.
        _ => list_safetensors(input)?,
    };
    for entry in &listed.entries {
        let dims = match &entry.content {
            Content::Tensor(spec) => spec.shape.as_fully_defined().unwrap_or_default(),
            Content::Packed { dims, .. } => dims,
            _ => continue,
        };
        element_count(dims)
            .map_err(|error| in_tensor(&entry.key)(error.with_kind(ErrorKind::Format)))?;
    }
    Ok(listed)
}

fn list_safetensors(input: Input<'_>) -> Result<Listed<'_>> {
    let Shard {
        entries,
        metadata,
        stored,
        tensors,
    } = Shard::open(input)?;
    Ok(Listed {
        metadata,
        stored,
        ..Listed::new((entries, tensors), Tensors::read)
    })
}

#[cfg(any(feature = "npz", feature = "torch"))]
fn list_archive(archive: Archive<'_>) -> Result<Listed<'_>> {
    let has_pickle = archive
        .members
        .iter()
        .any(|member| member.name.ends_with("/data.pkl"));
    match has_pickle {
        #[cfg(feature = "torch")]
        true => Ok(Listed::new(
            torch::Tensors::of_archive(archive)?,
            torch::Tensors::read,
        )),
        #[cfg(not(feature = "torch"))]
        true => crate::base::error::bail!(
            Format,
            "expected an .npz, found a PyTorch pickle; the feature `torch` reads those"
        ),
        #[cfg(feature = "npz")]
        false => Ok(Listed::new(
            npz::Arrays::of_npz(archive)?,
            npz::Arrays::read,
        )),
        #[cfg(not(feature = "npz"))]
        false => crate::base::error::bail!(
            Format,
            "expected a PyTorch pickle, found another zip archive; the feature `npz` reads an .npz"
        ),
    }
}
