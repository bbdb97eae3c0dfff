//! What a save will write: each tensor's key, dtype and size, known before any is fetched.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::encoding::{self, FileDType};
use super::header::METADATA;
use super::metadata::Own;
use super::{in_tensor, stored_spec};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{brief, first_repeated};
use crate::field::{LeafRef, Read, exact_spec};
use crate::reflect::{Content, Entry};
use crate::spec::{AnySpec, Layout};
use crate::tensor::{DimVec, DynTensor, dims_of_bytes, element_count, show_dims};

/// Gives the tensor of the entry at a position.
pub(super) type Supply<'a> = dyn FnMut(usize) -> Result<DynTensor> + 'a;

pub(super) struct Contents<'a> {
    pub(super) own: Own,
    /// In the order of leaves.
    pub(super) items: Vec<Item<'a>>,
}

pub(super) struct Item<'a> {
    pub(super) key: String,
    /// `None` for packed floats.
    pub(super) dtype: Option<DType>,
    pub(super) dims: DimVec,
    pub(super) file_dtype: FileDType,
    pub(super) size: u64,
    data: Data<'a>,
}

enum Data<'a> {
    Host(DynTensor),
    /// Copied to the host only when its turn comes, so that a model on a device is never there whole.
    Foreign(LeafRef<'a>),
    Supplied(usize),
}

impl<'a> Item<'a> {
    fn new(dtype: DType, dims: &[usize], data: Data<'a>) -> Result<Self> {
        let size = match &data {
            Data::Host(tensor) if dtype == DType::String => {
                encoding::size_of_strings(tensor.as_slice()?) as u64
            }
            _ => (element_count(dims)? as u64).saturating_mul(dtype.stride() as u64),
        };
        let file_dtype = FileDType::carrying(dtype)?;
        Ok(Self {
            key: String::new(),
            dtype: Some(dtype),
            dims: DimVec::new(dims),
            file_dtype,
            size,
            data,
        })
    }

    fn host(tensor: DynTensor) -> Result<Self> {
        Self::new(
            tensor.dtype(),
            &tensor.dim_vec().clone(),
            Data::Host(tensor),
        )
    }

    fn packed(name: &str, dims: &[usize], position: usize) -> Result<Self> {
        let Some(file_dtype) = FileDType::named(name).filter(|dtype| dtype.ours.is_none()) else {
            bail!(
                Unsupported,
                "expected a packed dtype of safetensors, found `{}`",
                brief(name)
            );
        };
        let bits = element_count(dims)? as u128 * u128::from(file_dtype.bits);
        if !bits.is_multiple_of(8) {
            bail!(
                Shape,
                "expected elements that fill whole bytes, found {name}{}",
                show_dims(dims)
            );
        }
        let data = Data::Supplied(position);
        Ok(Self {
            key: String::new(),
            dtype: None,
            dims: DimVec::new(dims),
            file_dtype,
            size: (bits / 8) as u64,
            data,
        })
    }

    fn listed(content: &Content, position: usize, supply: &mut Supply<'_>) -> Result<Self> {
        let layout = match content {
            Content::Scalar(value) => return Self::host(value.clone()),
            Content::Packed { dtype, dims, .. } => return Self::packed(dtype, dims, position),
            Content::Tensor(spec) => spec.dtype.zip(spec.shape.as_fully_defined()),
            _ => None,
        };
        let Some((dtype, dims)) = layout else {
            let expected = "a tensor with its dtype and every dim";
            return Err(Error::mismatch(
                ErrorKind::Invalid,
                expected,
                content.title(),
            ));
        };
        let item = Self::new(dtype, dims, Data::Supplied(position))?;
        // The header needs the size of the text.
        if dtype == DType::String {
            Self::host(item.fetch(supply)?)
        } else {
            Ok(item)
        }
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

    pub(super) fn fetch(&self, supply: &mut Supply<'_>) -> Result<DynTensor> {
        let (tensor, giver) = match self.data {
            Data::Host(ref tensor) => return Ok(tensor.clone()),
            Data::Foreign(leaf) => (leaf.parts()?.swap_remove(0), "`Leaf::to_dyn`"),
            Data::Supplied(position) => (supply(position)?, "the callback"),
        };
        let (dtype, dims) = match self.dtype {
            Some(dtype) => (dtype, self.dims.to_vec()),
            None => (DType::U8, dims_of_bytes(self.file_dtype.bits, &self.dims)),
        };
        if tensor.dtype() != dtype || tensor.dims() != dims {
            let expected = format!("{giver} to give {dtype}{}", show_dims(&dims));
            let found = format!("{}{}", tensor.dtype(), show_dims(tensor.dims()));
            return Err(Error::mismatch(ErrorKind::Invalid, expected, found));
        }
        Ok(tensor)
    }

    fn has_the_bits_of(&self, other: &Self, supply: &mut Supply<'_>) -> Result<bool> {
        if self.file_dtype.name != other.file_dtype.name
            || self.dtype != other.dtype
            || self.dims != other.dims
        {
            return Ok(false);
        }
        let ours = self.fetch(supply).map_err(in_tensor(&self.key))?;
        let theirs = other.fetch(supply).map_err(in_tensor(&other.key))?;
        Ok(match ours.as_bytes().zip(theirs.as_bytes()) {
            Some((ours, theirs)) => std::ptr::eq(ours, theirs) || ours == theirs,
            None => ours == theirs,
        })
    }
}

impl<'a> Contents<'a> {
    pub(super) fn of_value(value: &'a dyn Read) -> Result<Self> {
        let (spec, keys) = stored_spec::assign_keys(&exact_spec(value.__node()));
        let mut items = Vec::with_capacity(keys.len());
        let mut parts = Vec::new();
        value.try_leaves(&mut |&leaf| {
            if leaf.host.is_none()
                && leaf.layout() == Layout::Dense
                && leaf.dtype() != DType::String
            {
                items.push(Item::new(leaf.dtype(), &leaf.dims(), Data::Foreign(leaf))?);
                return Ok(());
            }
            leaf.push_parts(&mut parts)?;
            parts
                .drain(..)
                .try_for_each(|part| Item::host(part).map(|item| items.push(item)))
        })?;
        items
            .iter_mut()
            .zip(keys)
            .for_each(|(item, key)| item.key = key);
        Ok(Self {
            own: Own {
                spec: Some(spec),
                tied: BTreeMap::new(),
            },
            items,
        })
    }

    pub(super) fn of_entries(
        entries: &[Entry],
        spec: Option<&AnySpec>,
        supply: &mut Supply<'_>,
    ) -> Result<Self> {
        let keys = entries.iter().map(|entry| entry.key.as_str());
        if let Some(key) = first_repeated(keys.chain([METADATA])) {
            bail!(
                Invalid,
                "expected each key once, and none that is `{METADATA}`, found `{}`",
                brief(key)
            );
        }
        let mut items = Vec::with_capacity(entries.len());
        for (position, Entry { key, content, .. }) in entries.iter().enumerate() {
            let item = Item::listed(content, position, supply).map_err(in_tensor(key))?;
            items.push(Item {
                key: key.clone(),
                ..item
            });
        }
        let spec = spec
            .map(|spec| stored_spec::fitted_to(spec, entries))
            .transpose()?;
        Ok(Self {
            own: Own {
                spec,
                tied: BTreeMap::new(),
            },
            items,
        })
    }

    /// Leaves out the first key of each pair, once its tensor is known to be that of the second.
    pub(super) fn tie(&mut self, ties: &[(String, String)], supply: &mut Supply<'_>) -> Result<()> {
        if ties.is_empty() {
            return Ok(());
        }
        let by_key: HashMap<&str, &Item<'_>> = self
            .items
            .iter()
            .map(|item| (item.key.as_str(), item))
            .collect();
        let find = |key: &str| {
            by_key
                .get(key)
                .ok_or_else(|| stored_spec::no_tensor(key).with_kind(ErrorKind::Invalid))
        };
        let left_out: HashSet<&String> = ties.iter().map(|(key, _)| key).collect();
        for (key, source) in ties {
            let mut check = || {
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
            check().map_err(|error| error.context(format_args!("`tie({key:?}, {source:?})`")))?;
            self.own.tied.insert(key.clone(), source.clone());
        }
        self.items.retain(|item| !left_out.contains(&item.key));
        Ok(())
    }
}
