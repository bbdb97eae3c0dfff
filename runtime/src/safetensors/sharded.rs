//! A checkpoint: one file, or the shards that an index lists.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path};

use serde::Deserialize;

use super::header::{Pairs, distinct, other_format, parse_json};
use super::shard::{Access, Bytes, Shard, open_file};
use crate::error::{Error, Result, bail};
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

#[derive(Deserialize)]
#[serde(expecting = "an object with a `weight_map`")]
struct Index {
    weight_map: Pairs<String>,
}

pub(super) fn is_index(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

fn in_shard(name: Option<&str>, error: Error) -> Error {
    match name {
        Some(name) => error.context(format_args!("shard `{}`", brief(name))),
        None => error,
    }
}

impl<'a> Checkpoint<'a> {
    pub(super) fn open(path: &Path, access: Access<'_>) -> Result<Self> {
        if is_index(path) {
            return Self::open_index(path, access);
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

    fn open_index(path: &Path, access: Access<'_>) -> Result<Self> {
        let (file, size) = open_file(path)?;
        let json = Bytes::File(file).tensor(&(0..size))?;
        let json: &[u8] = json.as_slice()?;
        if let Some(other) = other_format(json).filter(|_| !json.starts_with(b"{")) {
            bail!(Format, "expected an index of shards, found {other}");
        }
        let Index { weight_map: Pairs(pairs) } = parse_json("index", json)
            .map_err(|error| error.hint("a `.json` path is read as an index of shards"))?;
        let mut shards = BTreeMap::<String, Vec<String>>::new();
        pairs.into_iter().for_each(|(key, shard)| shards.entry(shard).or_default().push(key));
        // Only the spelling is held to the folder: a download cache links each file to a store outside it.
        let stays_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(name) = shards.keys().find(|name| !stays_inside(name)) {
            bail!(Format, "expected a shard inside the index's folder, found `{}`", brief(name));
        }
        let mut checkpoint = Self::default();
        for (name, keys) in shards {
            let open = || {
                let (shard, _) = Shard::open(&path.with_file_name(&name), access)?;
                let held: HashSet<&str> = shard.entries.iter().map(|entry| entry.key.as_str()).collect();
                if let Some(key) = keys.iter().find(|key| !held.contains(key.as_str())) {
                    bail!(Format, "expected the tensor `{}`, as the index says, found none", brief(key));
                }
                Ok(shard)
            };
            let shard = open().map_err(|error| in_shard(Some(&name), error))?;
            checkpoint.push(shard, Some(name));
        }
        distinct(checkpoint.slots.iter().map(|slot| &slot.name))?;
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
