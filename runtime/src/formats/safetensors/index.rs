//! The index of a sharded checkpoint: which shard has each tensor.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::header::{Pairs, other_format, parse_json};
use super::shard::{Access, Bytes, Shard, open_file};
use crate::error::{Result, bail};
use crate::text::brief;

pub(super) struct Index {
    path: PathBuf,
    shard_by_key: HashMap<String, String>,
    keys_by_shard: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `weight_map`")]
struct StoredIndex {
    weight_map: Pairs<String>,
}

pub(super) fn is_index(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// Only the spelling is held to the folder: a download cache links each file to a store
/// outside it.
fn stays_inside(shard_name: &str) -> bool {
    let mut parts = Path::new(shard_name).components();
    parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Index {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let (file, size) = open_file(path)?;
        let json = Bytes::File(file).tensor(&(0..size))?;
        let json: &[u8] = json.as_slice()?;
        if let Some(other) = other_format(json).filter(|_| !json.starts_with(b"{")) {
            bail!(Format, "expected an index of shards, found {other}");
        }
        let StoredIndex { weight_map: Pairs(pairs) } = parse_json("index", json)
            .map_err(|error| error.hint("a `.json` path is read as an index of shards"))?;

        let mut keys_by_shard = BTreeMap::<String, Vec<String>>::new();
        for (key, shard_name) in &pairs {
            keys_by_shard.entry(shard_name.clone()).or_default().push(key.clone());
        }
        if let Some(name) = keys_by_shard.keys().find(|name| !stays_inside(name)) {
            bail!(Format, "expected a shard inside the index's folder, found `{}`", brief(name));
        }
        let shard_by_key = pairs.into_iter().collect();
        Ok(Self { path: path.to_owned(), shard_by_key, keys_by_shard })
    }

    /// Each shard's name, with the keys that are listed for it.
    pub(super) fn shards(&self) -> &BTreeMap<String, Vec<String>> {
        &self.keys_by_shard
    }

    /// Opens one of [`shards`](Self::shards), less the tensors that are listed for another.
    pub(super) fn open_shard(&self, name: &str, access: Access<'_>) -> Result<Shard<'static>> {
        let (mut shard, _) = Shard::open(&self.path.with_file_name(name), access)?;
        let held: HashSet<&str> = shard.entries.iter().map(|entry| entry.key.as_str()).collect();
        let listed = &self.keys_by_shard[name];
        if let Some(key) = listed.iter().find(|key| !held.contains(key.as_str())) {
            bail!(Format, "expected the tensor `{}`, as the index says, found none", brief(key));
        }
        shard.entries.retain(|entry| {
            let listed_shard = self.shard_by_key.get(entry.key.as_str());
            listed_shard.is_none_or(|listed_shard| listed_shard == name)
        });
        Ok(shard)
    }
}
