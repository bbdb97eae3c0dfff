//! Saving in shards, so that the index leads to one whole checkpoint at every moment.
//!
//! | step | the index lists |
//! |---|---|
//! | write the shards under hidden, unique names | the old shards |
//! | replace the index | the hidden names; as leftovers, the old shards and the usual names |
//! | remove the old shards, and link the new ones to their usual names | the same |
//! | replace the index, and remove the hidden names | the usual names |
//!
//! If a save is stopped in the third step, the leftovers tell the next one which files it may
//! remove.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crc32fast::Hasher;
use serde::Serialize;
use serde_json::Value;
use tempfile::TempPath;

use super::contents::{SaveContents, SaveItem};
use super::index::{ShardIndex, TOTAL_SIZE, is_index};
use super::metadata::{Encodings, OWN_KEY, OwnMetadata};
use super::write::FileLayout;
use crate::base::atomic_file::{AtomicFile, rewrite_start, sync_folder};
use crate::base::error::{Result, bail, cannot};
use crate::base::text::brief;
use crate::load::Fetch;

const EXTENSION: &str = ".safetensors";

#[derive(Serialize)]
struct WrittenIndex<'a> {
    metadata: &'a BTreeMap<&'a str, Value>,
    weight_map: BTreeMap<&'a str, &'a str>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    extype_leftovers: &'a BTreeSet<String>,
}

struct ShardedSave<'a> {
    /// The index, as an absolute path.
    path: &'a Path,
    folder: &'a Path,
    stem: &'a str,
    shards: Vec<&'a [SaveItem]>,
    usual_names: Vec<String>,
    index_metadata: BTreeMap<&'a str, Value>,
}

pub(super) fn save(
    contents: &SaveContents,
    metadata: &BTreeMap<String, String>,
    max_bytes: u64,
    supply: &mut Fetch<'_>,
    path: &Path,
) -> Result<()> {
    if max_bytes == 0 {
        bail!(Invalid, "expected `max_shard_bytes` above 0, found 0");
    }
    if metadata.contains_key(TOTAL_SIZE) {
        bail!(
            Invalid,
            "expected a metadata key of your own, found `{TOTAL_SIZE}`, which an index reserves"
        );
    }
    let mut index_metadata: BTreeMap<_, _> = metadata
        .iter()
        .map(|(key, value)| (key.as_str(), Value::from(value.as_str())))
        .collect();
    let total_size = contents
        .items
        .iter()
        .fold(0u64, |total, item| total.saturating_add(item.size));
    index_metadata.insert(TOTAL_SIZE, total_size.into());

    let stem = stem_of(path)?;
    let path = &std::path::absolute(path).map_err(cannot("create the file"))?;
    let shards = split(&contents.items, max_bytes);
    let count = shards.len();
    let usual_names = (1..=count)
        .map(|number| format!("{stem}-{number:05}-of-{count:05}{EXTENSION}"))
        .collect();
    let mut save = ShardedSave {
        path,
        folder: path.parent().unwrap_or(path),
        stem,
        shards,
        usual_names,
        index_metadata,
    };

    // Whatever would refuse the save does so before the long part.
    save.old_files()?;
    let mut sum = Hasher::new();
    sum.update(contents.own.to_json(Encodings::new())?.as_bytes());
    let mut hidden = Vec::with_capacity(count);
    for layout in save.layouts(0, metadata)? {
        // transformers goes by the extension of a shard.
        let file = AtomicFile::with_suffix(path, EXTENSION).map_err(cannot("create the file"))?;
        let SummingWriter(file, _) = layout.write_file(SummingWriter(file, &mut sum), supply)?;
        hidden.push(file.finish().map_err(cannot("write the file"))?);
    }

    // The save is named for its content, so that equal values give equal bytes. Each tensor is
    // fetched only once, so the headers get the name last.
    let sum = sum.finalize();
    for (layout, shard) in save.layouts(sum, metadata)?.iter().zip(&hidden) {
        rewrite_start(shard, &layout.start).map_err(cannot("write the file"))?;
    }
    let own = OwnMetadata {
        save: Some(name_of_save(sum)),
        ..contents.own.clone()
    };
    save.index_metadata
        .insert(OWN_KEY, own.to_json(Encodings::new())?.into());
    save.publish(hidden)
}

/// All names have one length, so one can replace another in a header.
fn name_of_save(sum: u32) -> String {
    format!("{sum:08x}")
}

/// Adds all that is written through it to a checksum.
struct SummingWriter<'a>(AtomicFile, &'a mut Hasher);

impl Write for SummingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.0.write(bytes)?;
        self.1.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `model` for `model.safetensors.index.json`.
fn stem_of(index: &Path) -> Result<&str> {
    let name = index.file_stem().and_then(|name| name.to_str());
    let Some(mut stem) = name.filter(|_| is_index(index)) else {
        bail!(
            Invalid,
            "expected the path of an index for shards, such as `model.safetensors.index.json`, found another"
        );
    };
    for suffix in [".index", EXTENSION] {
        stem = stem.strip_suffix(suffix).unwrap_or(stem);
    }
    Ok(stem)
}

fn split(items: &[SaveItem], max_bytes: u64) -> Vec<&[SaveItem]> {
    let mut shards = Vec::new();
    let mut start = 0;
    let mut bytes = 0u64;
    for (at, item) in items.iter().enumerate() {
        if at > start && bytes.saturating_add(item.size) > max_bytes {
            shards.push(&items[start..at]);
            start = at;
            bytes = 0;
        }
        bytes = bytes.saturating_add(item.size);
    }
    if start < items.len() {
        shards.push(&items[start..]);
    }
    shards
}

/// A link that leads nowhere is in the way too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl ShardedSave<'_> {
    fn layouts(
        &self,
        sum: u32,
        metadata: &BTreeMap<String, String>,
    ) -> Result<Vec<FileLayout<'_>>> {
        let own = OwnMetadata {
            save: Some(name_of_save(sum)),
            ..OwnMetadata::default()
        };
        let layouts = self
            .shards
            .iter()
            .map(|items| FileLayout::new(items, &own, metadata));
        layouts.collect()
    }

    /// The files that the old index lists, unless another is in the way.
    fn old_files(&self) -> Result<BTreeSet<String>> {
        let whole = format!("{}{EXTENSION}", self.stem);
        if exists(&self.folder.join(&whole)) {
            bail!(
                Io,
                "expected no `{whole}` beside the index, found one, which transformers would load instead; remove it"
            );
        }
        let mut old = BTreeSet::new();
        if exists(self.path) {
            let target = fs::canonicalize(self.path).map_err(cannot("open the file"))?;
            if target.parent() != fs::canonicalize(self.folder).ok().as_deref() {
                bail!(
                    Io,
                    "expected an index in the folder of its shards, found a link to {}",
                    target.display()
                );
            }
            let index = ShardIndex::read(self.path)
                .map_err(|error| error.context("the file to replace"))?;
            old.extend(
                index
                    .files()
                    .filter(|name| self.folder.join(name) != self.path)
                    .cloned(),
            );
        }
        let is_in_the_way =
            |name: &&String| !old.contains(*name) && exists(&self.folder.join(name));
        if let Some(name) = self.usual_names.iter().find(is_in_the_way) {
            bail!(
                Io,
                "expected no `{}` unless the old index lists it, found one; remove it",
                brief(name)
            );
        }
        Ok(old)
    }

    fn publish(&self, mut hidden: Vec<TempPath>) -> Result<()> {
        // Two saves at once take turns. Not every system can lock a folder.
        let _lock = File::open(self.folder).and_then(|folder| folder.lock().map(|()| folder));
        let mut leftovers = self.old_files()?;
        leftovers.extend(self.usual_names.iter().cloned());
        let hidden_names: Vec<String> = hidden
            .iter()
            .map(|path| path.file_name().unwrap_or_default().display().to_string())
            .collect();

        let interim = self
            .index(&hidden_names, &leftovers)
            .map_err(cannot("write the index"))?;
        // Even a commit that reports a failure may have put the index in place.
        hidden
            .iter_mut()
            .for_each(|path| path.disable_cleanup(true));
        interim.commit().map_err(cannot("write the index"))?;

        let tidied = self
            .take_usual_names(&hidden, &leftovers)
            .map_err(cannot("give the shards their names"));
        tidied.map_err(|error| {
            error.hint("the index leads to the new checkpoint, under hidden names")
        })
    }

    fn take_usual_names(
        &self,
        hidden: &[TempPath],
        leftovers: &BTreeSet<String>,
    ) -> io::Result<()> {
        for name in leftovers {
            match fs::remove_file(self.folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        for (shard, name) in hidden.iter().zip(&self.usual_names) {
            link(shard, &self.folder.join(name))?;
        }
        self.index(&self.usual_names, &BTreeSet::new())?.commit()?;
        hidden.iter().try_for_each(fs::remove_file)
    }

    /// An index that is ready to be committed, and whose shards' names are on the disk.
    fn index(&self, names: &[String], leftovers: &BTreeSet<String>) -> io::Result<AtomicFile> {
        let mut weight_map = BTreeMap::new();
        for (items, name) in self.shards.iter().zip(names) {
            weight_map.extend(items.iter().map(|item| (item.key.as_str(), name.as_str())));
        }
        let index = WrittenIndex {
            metadata: &self.index_metadata,
            weight_map,
            extype_leftovers: leftovers,
        };
        let mut file = AtomicFile::create(self.path)?;
        file.write_all((serde_json::to_string_pretty(&index)? + "\n").as_bytes())?;
        sync_folder(self.folder)?;
        Ok(file)
    }
}

/// FAT and the mounts of object stores have no hard links.
fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        let mut copy = AtomicFile::create(to)?;
        io::copy(&mut File::open(from)?, &mut copy)?;
        copy.commit()
    })
}
