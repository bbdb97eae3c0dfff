//! A checkpoint: one file, or the shards that an index lists.

use std::path::Path;

use super::header::distinct;
use super::index::{Index, is_index};
use super::shard::{Access, Bytes, Shard};
use crate::error::{Error, Result};
use crate::named::is_under;
use crate::spec::{AnySpec, TensorShape, TensorSpec};
use crate::tensor::DynTensor;
use crate::text::brief;

#[derive(Default)]
pub(super) struct Checkpoint<'a> {
    /// Every tensor, named by its key, shard after shard.
    pub(super) slots: Vec<TensorSpec>,
    pub(super) stored: Option<AnySpec>,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    shard: Shard<'a>,
    first_slot: usize,
    /// As the index spells it.
    name: Option<String>,
}

fn in_shard(name: Option<&str>, error: Error) -> Error {
    match name {
        Some(name) => error.context(format_args!("shard `{}`", brief(name))),
        None => error,
    }
}

impl<'a> Checkpoint<'a> {
    /// Only the tensors under `prefix` are sure to be there; an empty one asks for all.
    pub(super) fn open(path: &Path, prefix: &str, access: Access<'_>) -> Result<Self> {
        if is_index(path) {
            return Self::open_shards(&Index::read(path)?, prefix, access);
        }
        Shard::open(path, access).map(Self::single).map_err(|error| {
            let usual = ["model.safetensors", "model.safetensors.index.json"];
            match usual.iter().find(|name| path.join(name).is_file()) {
                Some(name) => error.hint(format_args!("name the `{name}` in it")),
                None => error,
            }
        })
    }

    pub(super) fn of_bytes(bytes: &'a [u8]) -> Result<Self> {
        Shard::new(Bytes::Borrowed(bytes), bytes.len() as u64).map(Self::single)
    }

    fn single((shard, stored): (Shard<'a>, Option<AnySpec>)) -> Self {
        let mut checkpoint = Self { stored, ..Self::default() };
        checkpoint.push(shard, None);
        checkpoint
    }

    fn push(&mut self, shard: Shard<'a>, name: Option<String>) {
        let first_slot = self.slots.len();
        self.slots.extend(shard.entries.iter().map(|entry| TensorSpec {
            name: entry.key.clone(),
            ..TensorSpec::of(entry.dtype, TensorShape::exact(entry.dims.clone()))
        }));
        self.members.push(Member { shard, first_slot, name });
    }

    fn open_shards(index: &Index, prefix: &str, access: Access<'_>) -> Result<Self> {
        let mut checkpoint = Self::default();
        for (name, keys) in index.shards() {
            let is_needed = prefix.is_empty() || keys.iter().any(|key| is_under(key, prefix));
            // The others are tried too, as a shard may hold tensors that the index omits.
            match index.open_shard(name, access) {
                Ok(shard) => checkpoint.push(shard, Some(name.clone())),
                Err(error) if is_needed => return Err(in_shard(Some(name), error)),
                Err(_) => {}
            }
        }
        distinct(checkpoint.slots.iter().map(|slot| &slot.name))
            .map_err(|error| error.hint("list it in the index, under the shard that counts"))?;
        Ok(checkpoint)
    }

    /// Reads these slots in bulk, into one buffer a shard.
    pub(super) fn preload(&mut self, slots: &[usize]) -> Result<()> {
        let mut is_wanted = vec![false; self.slots.len()];
        slots.iter().for_each(|&slot| is_wanted[slot] = true);
        self.members.iter_mut().try_for_each(|Member { shard, first_slot, name }| {
            shard.preload(&is_wanted[*first_slot..]).map_err(|error| in_shard(name.as_deref(), error))
        })
    }

    pub(super) fn tensor(&self, slot: usize) -> Result<DynTensor> {
        let member = &self.members[self.members.partition_point(|member| member.first_slot <= slot) - 1];
        member.shard.tensor(slot - member.first_slot).map_err(|error| in_shard(member.name.as_deref(), error))
    }
}
