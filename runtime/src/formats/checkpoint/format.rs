//! Telling a file's format from its first bytes.

use std::collections::BTreeMap;

#[cfg(any(feature = "npz", feature = "torch"))]
use super::arrays::Archive;
#[cfg(feature = "gguf-headers")]
use super::gguf::{self, GgufFile, GgufPart};
#[cfg(feature = "npz")]
use super::npz::{self, NumpyFile};
use super::safetensors::{OwnMetadata, SIGNATURE, SafetensorsFile, in_tensor, plausible_length};
#[cfg(feature = "torch")]
use super::torch::{self, TorchFile};
use crate::base::error::{ErrorKind, Result};
use crate::reflect::{Content, Entry, Input};
use crate::tensor::{DynTensor, element_count};

/// Reads the tensors at these positions among a file's entries.
pub(super) type ReadTensors<'a> =
    Box<dyn Fn(&[usize]) -> Result<Vec<DynTensor>> + Send + Sync + 'a>;

/// One file, with its header read.
pub(super) struct ListedFile<'a> {
    pub(super) entries: Vec<Entry>,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) own: OwnMetadata,
    #[cfg(feature = "gguf-headers")]
    pub(super) part: Option<GgufPart>,
    pub(super) read: ReadTensors<'a>,
}

impl<'a> ListedFile<'a> {
    pub(super) fn open(input: Input<'a>) -> Result<Self> {
        let start = input.range(0, input.size().min(SIGNATURE as u64))?;
        match start.as_slice()? {
            // The length of a safetensors header can start like any signature.
            start if plausible_length(start).is_some() => Self::of_safetensors(input),
            #[cfg(any(feature = "npz", feature = "torch"))]
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                Self::of_archive(Archive::open(input)?)
            }
            #[cfg(feature = "npz")]
            start if start.starts_with(npz::MAGIC) => {
                Ok(Self::new(NumpyFile::of_npy(input)?, NumpyFile::read))
            }
            #[cfg(feature = "torch")]
            start if torch::is_legacy(start) => {
                Ok(Self::new(TorchFile::of_legacy(input)?, TorchFile::read))
            }
            #[cfg(feature = "gguf-headers")]
            start if start.starts_with(gguf::MAGIC) => {
                let file = GgufFile::open(input)?;
                Ok(Self {
                    metadata: file.text(),
                    part: file.part(),
                    ..Self::new((file.entries(), file), GgufFile::read)
                })
            }
            // Its error says what the file seems to be.
            _ => Self::of_safetensors(input),
        }
    }

    fn new<F: Send + Sync + 'a>(
        (entries, file): (Vec<Entry>, F),
        read: fn(&F, &[usize]) -> Result<Vec<DynTensor>>,
    ) -> Self {
        Self {
            entries,
            metadata: BTreeMap::new(),
            own: OwnMetadata::default(),
            #[cfg(feature = "gguf-headers")]
            part: None,
            read: Box::new(move |positions| read(&file, positions)),
        }
    }

    fn of_safetensors(input: Input<'a>) -> Result<Self> {
        let (file, metadata, own) = SafetensorsFile::open(input)?;
        let entries = file.entries();
        for Entry { key, content, .. } in &entries {
            let dims = match content {
                Content::Packed { dims, .. } => dims,
                _ => content.layout().map_or(&[][..], |(_, dims)| dims),
            };
            element_count(dims)
                .map_err(|error| in_tensor(key)(error.with_kind(ErrorKind::Format)))?;
        }
        Ok(Self {
            metadata,
            own,
            ..Self::new((entries, file), SafetensorsFile::read)
        })
    }

    #[cfg(any(feature = "npz", feature = "torch"))]
    fn of_archive(archive: Archive<'a>) -> Result<Self> {
        let mut names = archive.members.iter().map(|member| &member.name);
        match names.any(|name| name.ends_with("/data.pkl")) {
            #[cfg(feature = "torch")]
            true => Ok(Self::new(TorchFile::of_archive(archive)?, TorchFile::read)),
            #[cfg(not(feature = "torch"))]
            true => crate::base::error::bail!(
                Format,
                "expected an .npz, found a PyTorch pickle; the feature `torch` reads those"
            ),
            #[cfg(feature = "npz")]
            false => Ok(Self::new(NumpyFile::of_npz(archive)?, NumpyFile::read)),
            #[cfg(not(feature = "npz"))]
            false => crate::base::error::bail!(
                Format,
                "expected a PyTorch pickle, found another zip archive; the feature `npz` reads an .npz"
            ),
        }
    }
}
