//! What a save will write: each tensor's key, dtype and size, known before any is fetched.

use std::collections::{HashMap, HashSet};

use super::encoding::{self, FileDType};
use super::in_tensor;
use super::metadata::OwnMetadata;
use super::stored_spec::no_tensor;
use crate::base::dotted;
use crate::base::dtype::DType;
use crate::base::error::{ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::load::{Content, Entry, Fetch};
use crate::spec::AnySpec;
use crate::tensor::{DimVec, DynTensor, dims_of_bytes, element_count, show_dims};

pub(super) struct SaveContents {
    pub(super) own: OwnMetadata,
    /// In the order of leaves.
    pub(super) items: Vec<SaveItem>,
}

pub(super) struct SaveItem {
    pub(super) key: String,
    /// `None` for packed floats.
    pub(super) dtype: Option<DType>,
    pub(super) dims: DimVec,
    pub(super) file_dtype: FileDType,
    pub(super) size: u64,
    /// Among the entries.
    position: usize,
    /// A scalar, or strings, which are fetched early as the header needs their size.
    held: Option<DynTensor>,
}

impl SaveItem {
    fn new(entry: &Entry, position: usize, supply: &mut Fetch<'_>) -> Result<Self> {
        let content = &entry.content;
        let (file_dtype, dims) = match (content, content.layout()) {
            (_, Some((dtype, dims))) => (FileDType::carrying(dtype)?, dims),
            (Content::Packed { dtype, dims, .. }, _) => (FileDType::packed(dtype)?, &dims[..]),
            _ => bail!(
                Invalid,
                "expected a tensor with its dtype and every dim, found {}",
                brief(content)
            ),
        };
        let dtype = content.dtype();
        let width = dtype.map_or(file_dtype.bits.into(), |dtype| 8 * dtype.stride() as u128);
        let bits = element_count(dims)? as u128 * width;
        if !bits.is_multiple_of(8) {
            bail!(
                Shape,
                "expected elements that fill whole bytes, found {content}"
            );
        }
        let mut item = Self {
            key: entry.key.clone(),
            dtype,
            dims: DimVec::new(dims),
            file_dtype,
            size: (bits / 8).try_into().unwrap_or(u64::MAX),
            position,
            held: None,
        };
        if let Content::Scalar(value) = content {
            item.held = Some(value.clone());
        }
        if dtype == Some(DType::String) {
            let strings = item.fetch(supply)?;
            item.size = encoding::size_of_strings(strings.as_slice()?) as u64;
            item.held = Some(strings);
        }
        Ok(item)
    }

    /// Whether the header's dtype and shape are not the tensor's own.
    pub(super) fn is_encoded(&self) -> bool {
        self.file_dtype.ours != self.dtype
    }

    pub(super) fn stored_shape(&self) -> Vec<u64> {
        let dims = self.dims.iter().map(|&size| size as u64);
        match self.dtype {
            Some(DType::String) => vec![self.size],
            Some(DType::C128) => dims.chain([2]).collect(),
            _ => dims.collect(),
        }
    }

    pub(super) fn fetch(&self, supply: &mut Fetch<'_>) -> Result<DynTensor> {
        let tensor = self
            .held
            .clone()
            .map_or_else(|| supply(self.position), Ok)?;
        let (dtype, dims) = match self.dtype {
            Some(dtype) => (dtype, &*self.dims),
            None => (DType::U8, &*dims_of_bytes(self.file_dtype.bits, &self.dims)),
        };
        if tensor.dtype() != dtype || tensor.dims() != dims {
            let found = format!("{}{}", tensor.dtype(), show_dims(tensor.dims()));
            bail!(
                Invalid,
                "expected the callback to give {dtype}{}, found {found}",
                show_dims(dims)
            );
        }
        Ok(tensor)
    }

    fn has_the_bits_of(&self, other: &Self, supply: &mut Fetch<'_>) -> Result<bool> {
        if self.file_dtype.name != other.file_dtype.name || self.dims != other.dims {
            return Ok(false);
        }
        let ours = self.fetch(supply).map_err(in_tensor(&self.key))?;
        let theirs = other.fetch(supply).map_err(in_tensor(&other.key))?;
        Ok(ours.is_identical_to(&theirs))
    }
}

impl SaveContents {
    /// The entries must have distinct keys, and be the tensors of the spec.
    pub(super) fn new(
        entries: &[Entry],
        spec: Option<AnySpec>,
        supply: &mut Fetch<'_>,
    ) -> Result<Self> {
        let item = |(position, entry)| {
            SaveItem::new(entry, position, supply).map_err(in_tensor(&entry.key))
        };
        Ok(Self {
            own: OwnMetadata {
                spec,
                ..OwnMetadata::default()
            },
            items: entries
                .iter()
                .enumerate()
                .map(item)
                .collect::<Result<_>>()?,
        })
    }

    /// Keeps the tensors that match, if there is a pattern. They are no whole value, so the spec goes.
    pub(super) fn keep_only(&mut self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        for pattern in patterns {
            if !self
                .items
                .iter()
                .any(|item| dotted::matches(pattern, &item.key))
            {
                bail!(
                    Invalid,
                    "expected a tensor that matches `only({pattern:?})`, found none"
                );
            }
        }
        self.items.retain(|item| {
            patterns
                .iter()
                .any(|pattern| dotted::matches(pattern, &item.key))
        });
        self.own.spec = None;
        Ok(())
    }

    /// Leaves out the first key of each pair, once its tensor is known to be that of the second.
    pub(super) fn tie(&mut self, ties: &[(String, String)], supply: &mut Fetch<'_>) -> Result<()> {
        if ties.is_empty() {
            return Ok(());
        }
        let by_key: HashMap<&str, &SaveItem> =
            self.items.iter().map(|item| (&*item.key, item)).collect();
        let find = |key: &str| {
            by_key
                .get(key)
                .ok_or_else(|| no_tensor(key).with_kind(ErrorKind::Invalid))
        };
        let left_out: HashSet<&String> = ties.iter().map(|(key, _)| key).collect();
        let mut check = |key: &String, source: &String| {
            let pair = [find(key)?, find(source)?];
            if left_out.contains(source) {
                bail!(
                    Invalid,
                    "expected a second key that is written, found one that is tied itself"
                );
            }
            if !pair[0].has_the_bits_of(pair[1], supply)? {
                bail!(
                    Invalid,
                    "expected two tensors with the same dtype, shape and bits, found them to differ"
                );
            }
            Ok(())
        };
        for (key, source) in ties {
            check(key, source)
                .map_err(|error| error.context(format_args!("`tie({key:?}, {source:?})`")))?;
        }
        self.own.tied.extend(ties.iter().cloned());
        self.items.retain(|item| !left_out.contains(&item.key));
        Ok(())
    }
}
