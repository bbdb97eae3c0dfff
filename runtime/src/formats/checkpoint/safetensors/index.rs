//! The index of a sharded checkpoint: which shard has each tensor.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::header::other_format;
use super::json::{JsonPairs, parse_json};
use super::metadata::{OWN_KEY, OwnMetadata};
use crate::base::error::{Result, bail, cannot};
use crate::base::text::brief;
use crate::reflect::open_file;

pub(super) const TOTAL_SIZE: &str = "total_size";

pub(crate) struct ShardIndex {
    path: PathBuf,
    /// Kept open, so that the system gives no other file its identity.
    file: File,
    metadata: Value,
    shard_by_key: HashMap<String, String>,
    keys_by_shard: BTreeMap<String, Vec<String>>,
    leftovers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `weight_map`")]
struct StoredIndex {
    #[serde(default)]
    metadata: Value,
    weight_map: JsonPairs<String>,
    #[serde(default)]
    extype_leftovers: Vec<String>,
}

pub(crate) fn is_index(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Only the spelling is held to the folder: a download cache links each file to a store
/// outside it.
fn stays_inside(shard_name: &str) -> bool {
    let mut parts = Path::new(shard_name).components();
    parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl ShardIndex {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut file = open_file(path)?;
        let mut json = Vec::new();
        file.read_to_end(&mut json)
            .map_err(cannot("read the file"))?;
        // Editors on Windows put a byte order mark first.
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        if let Some(other) = other_format(json).filter(|_| !json.starts_with(b"{")) {
            bail!(Format, "expected an index of shards, found {other}");
        }
        if matches!(
            json,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..]
        ) {
            bail!(
                Format,
                "expected an index in UTF-8, found UTF-16; save it as UTF-8"
            );
        }
        let stored: StoredIndex = parse_json("index", json)
            .map_err(|error| error.hint("a `.json` path is read as an index of shards"))?;

        let mut keys_by_shard = BTreeMap::<String, Vec<String>>::new();
        for (key, shard_name) in &stored.weight_map.0 {
            keys_by_shard
                .entry(shard_name.clone())
                .or_default()
                .push(key.clone());
        }
        let index = Self {
            path: path.to_owned(),
            file,
            metadata: stored.metadata,
            shard_by_key: stored.weight_map.0.into_iter().collect(),
            keys_by_shard,
            leftovers: stored.extype_leftovers,
        };
        if let Some(name) = index.files().find(|name| !stays_inside(name)) {
            bail!(
                Format,
                "expected a shard inside the index's folder, found `{}`",
                brief(name)
            );
        }
        Ok(index)
    }

    /// Each shard's name, with the keys that are listed for it.
    pub(crate) fn shards(&self) -> &BTreeMap<String, Vec<String>> {
        &self.keys_by_shard
    }

    pub(crate) fn shard_of(&self, key: &str) -> Option<&String> {
        self.shard_by_key.get(key)
    }

    pub(crate) fn path_of(&self, shard_name: &str) -> PathBuf {
        self.path.with_file_name(shard_name)
    }

    /// The names of the shards, and of those that a save was about to remove when it was stopped.
    pub(crate) fn files(&self) -> impl Iterator<Item = &String> {
        self.keys_by_shard.keys().chain(&self.leftovers)
    }

    /// The user's text. Numbers, and `total_size` in any form, describe only this set of shards.
    pub(crate) fn metadata(&self) -> BTreeMap<String, String> {
        let members = self
            .metadata
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| ![OWN_KEY, TOTAL_SIZE].contains(&key.as_str()));
        members
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect()
    }

    pub(crate) fn own(&self) -> Result<Option<OwnMetadata>> {
        match self.metadata.get(OWN_KEY) {
            Some(Value::String(json)) => OwnMetadata::parse(json, &mut []).map(Some),
            Some(other) => bail!(
                Format,
                "expected a string under `{OWN_KEY}`, found {}",
                brief(other)
            ),
            None => Ok(None),
        }
    }

    /// Whether the path still leads to the file that was read.
    pub(crate) fn is_current(&self) -> bool {
        let both = self.file.metadata().ok().zip(fs::metadata(&self.path).ok());
        both.is_some_and(|(read, current)| identity(&read) == identity(&current))
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> impl PartialEq {
    std::os::unix::fs::MetadataExt::ino(file)
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> impl PartialEq {
    file.modified().ok()
}
