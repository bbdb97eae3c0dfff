//! The open files of a checkpoint: one, or the shards that an index lists.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::folder;
use super::format::{ListedFile, ReadTensors};
#[cfg(feature = "gguf-headers")]
use super::gguf::GgufPart;
use super::safetensors::{ShardIndex, in_stored_spec, is_index, no_tensor};
use crate::base::error::{Error, Result, bail};
use crate::base::text::brief;
use crate::load::{Content, Entry, KeyList};
use crate::reflect::Input;
use crate::spec::AnySpec;
use crate::tensor::DynTensor;

/// How often the shards are opened anew, while saves keep replacing their index.
const MOST_TRIES: usize = 100;

pub(super) type OpenPath<'a> = &'a dyn Fn(&Path) -> Result<Input<'static>>;

/// Whether a key may be read. A shard that has no such key may be absent.
type NeedsKey<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Default)]
pub(super) struct OpenFiles<'a> {
    pub(super) entries: Vec<Entry>,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) saved: Option<AnySpec>,
    /// Whether it is one file of a checkpoint that has more.
    pub(super) is_shard: bool,
    /// By entry: the position of its file, and its own among that file's entries.
    origins: Vec<(usize, usize)>,
    positions: HashMap<String, usize>,
    /// Each with its name in the index, if it is a shard.
    files: Vec<(Option<String>, ReadTensors<'a>)>,
}

fn in_shard(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("shard `{}`", brief(name)))
}

impl OpenFiles<'static> {
    /// Gives the path of the file or the index too. An error names it.
    pub(super) fn find(
        path: &Path,
        open: OpenPath<'_>,
        needs: NeedsKey<'_>,
    ) -> Result<(PathBuf, Self)> {
        let mut path = path.to_owned();
        if path.is_dir() {
            path = folder::checkpoint_in(&path).map_err(|error| error.context(path.display()))?;
        }
        let files = if is_index(&path) {
            Self::of_index(&path, open, needs)
        } else {
            Self::of_file(&path, open)
        };
        let files = files.map_err(|error| error.context(path.display()))?;
        Ok((path, files))
    }

    fn of_file(path: &Path, open: OpenPath<'_>) -> Result<Self> {
        let file = ListedFile::open(open(path)?)?;
        #[cfg(feature = "gguf-headers")]
        if let Some(part) = file.part {
            return Self::of_parts(path, part, open);
        }
        let mut files = Self::of_listed(file)?;
        // A file that stores the spec of its value holds all of that, whatever its name.
        files.is_shard |= files.saved.is_none() && folder::is_shard(path);
        Ok(files)
    }

    /// All of a split GGUF file. `path` is any of its parts, whose names differ only in a number.
    #[cfg(feature = "gguf-headers")]
    fn of_parts(path: &Path, given: GgufPart, open: OpenPath<'_>) -> Result<Self> {
        let GgufPart { count, tensors, .. } = given;
        let ending = |number: u64| format!("-{:05}-of-{count:05}.gguf", number + 1);
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = own_name.strip_suffix(&ending(given.number)) else {
            bail!(
                Format,
                "expected a name that ends in `{}`, to find the other parts of this split file by, found another",
                ending(given.number)
            );
        };
        let mut files = Self::default();
        for number in 0..count {
            let name = format!("{stem}{}", ending(number));
            let file = open(&path.with_file_name(&name))
                .and_then(ListedFile::open)
                .map_err(in_shard(&name))?;
            if file.part != Some(GgufPart { number, ..given }) {
                bail!(
                    Format,
                    "expected `{name}` to be that part of this split file, found another file"
                );
            }
            // A later part may repeat the metadata of the first.
            let metadata = file
                .entries
                .iter()
                .filter(|entry| entry.is_metadata && number > 0);
            let repeated: HashSet<String> = metadata.map(|entry| entry.key.clone()).collect();
            files.add_file(file, Some(name), |key| !repeated.contains(key))?;
        }
        let found = files
            .entries
            .iter()
            .filter(|entry| !entry.is_metadata)
            .count();
        if found as u64 != tensors {
            bail!(
                Format,
                "expected {tensors} tensors in all parts, found {found}"
            );
        }
        Ok(files)
    }

    /// A save replaces the index before it touches a shard. So if the index is still the same file
    /// once all its shards are open, no save came between them.
    fn of_index(path: &Path, open: OpenPath<'_>, needs: NeedsKey<'_>) -> Result<Self> {
        for _ in 0..MOST_TRIES {
            let index = ShardIndex::read(path)?;
            let files = Self::of_shards(&index, open, needs);
            if index.is_current() {
                return files;
            }
        }
        bail!(
            Io,
            "expected an index that stays while its shards are opened, found it replaced {MOST_TRIES} times"
        )
    }

    fn of_shards(index: &ShardIndex, open: OpenPath<'_>, needs: NeedsKey<'_>) -> Result<Self> {
        let own = index.own()?;
        let mut save = own.as_ref().map(|own| own.save.clone());
        let is_ours = own.is_some();
        let own = own.unwrap_or_default();
        let mut check_save = |shard: ListedFile<'static>| {
            // Another program's index names no save, so the shards that do must agree among
            // themselves.
            let counts = is_ours || shard.own.save.is_some();
            if counts && *save.get_or_insert_with(|| shard.own.save.clone()) != shard.own.save {
                bail!(
                    Format,
                    "expected a shard of the same save as the rest, found one of another; copy or download the checkpoint again"
                );
            }
            Ok(shard)
        };
        let needed_ties = own.tied.iter().filter(|(key, _)| needs(key));
        let sources: HashSet<&String> = needed_ties.map(|(_, source)| source).collect();
        let mut files = Self {
            metadata: index.metadata(),
            saved: own.spec,
            ..Self::default()
        };
        for (name, keys) in index.shards() {
            // Even a shard that is not needed is tried, as it may hold tensors that the index
            // omits.
            let shard = open(&index.path_of(name)).and_then(|input| open_shard(input, keys));
            match shard.and_then(&mut check_save) {
                Ok(shard) => {
                    let counts = |key: &str| index.shard_of(key).is_none_or(|owner| owner == name);
                    let added = files.add_file(shard, Some(name.clone()), counts);
                    added.map_err(|error| {
                        error.hint("list it in the index, under the shard that counts")
                    })?;
                }
                Err(error) if keys.iter().any(|key| sources.contains(key) || needs(key)) => {
                    return Err(in_shard(name)(error));
                }
                Err(_) => {
                    let absent = Content::Unreadable("a tensor in a shard that is absent".into());
                    for key in keys {
                        files.add_entry(Entry::new(key, absent.clone()), (0, 0))?;
                    }
                }
            }
        }
        for (key, source) in &own.tied {
            files.add_tie(key, source)?;
        }
        Ok(files)
    }
}

/// `keys` are those that the index lists for it.
fn open_shard<'a>(input: Input<'a>, keys: &[String]) -> Result<ListedFile<'a>> {
    let shard = ListedFile::open(input)?;
    let stored = shard.entries.iter().map(|entry| &entry.key);
    let held: HashSet<&String> = stored.chain(shard.own.tied.keys()).collect();
    if let Some(key) = keys.iter().find(|key| !held.contains(key)) {
        bail!(
            Format,
            "expected the tensor `{}`, as the index says, found none",
            brief(key)
        );
    }
    Ok(shard)
}

impl<'a> OpenFiles<'a> {
    pub(super) fn of(input: Input<'a>) -> Result<Self> {
        let file = ListedFile::open(input)?;
        #[cfg(feature = "gguf-headers")]
        if file.part.is_some() {
            bail!(
                Format,
                "expected a whole GGUF file, found one part of it; load it by its path"
            );
        }
        Self::of_listed(file)
    }

    fn of_listed(mut file: ListedFile<'a>) -> Result<Self> {
        let mut files = Self {
            saved: file.own.spec.take(),
            is_shard: file.own.save.is_some(),
            ..Self::default()
        };
        files.add_file(file, None, |_| true)?;
        Ok(files)
    }

    /// Adds the entries whose keys count.
    fn add_file(
        &mut self,
        file: ListedFile<'a>,
        name: Option<String>,
        counts: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for (key, value) in file.metadata {
            self.metadata.entry(key).or_insert(value);
        }
        for (position, mut entry) in file.entries.into_iter().enumerate() {
            if counts(&entry.key) {
                entry.tied_to.take_if(|source| !counts(source));
                self.add_entry(entry, (self.files.len(), position))?;
            }
        }
        self.files.push((name, file.read));
        let mut ties = file.own.tied.iter().filter(|(key, _)| counts(key));
        ties.try_for_each(|(key, source)| self.add_tie(key, source))
    }

    fn add_entry(&mut self, entry: Entry, origin: (usize, usize)) -> Result<()> {
        let earlier = self.positions.insert(entry.key.clone(), self.entries.len());
        if earlier.is_some() {
            bail!(
                Format,
                "expected each key once, found the duplicate `{}`",
                brief(&entry.key)
            );
        }
        self.entries.push(entry);
        self.origins.push(origin);
        Ok(())
    }

    /// Adds a key that a save of ours left out, as it has the tensor of `source`.
    fn add_tie(&mut self, key: &str, source: &str) -> Result<()> {
        let stored = self
            .position(source)
            .filter(|&at| self.entries[at].tied_to.is_none());
        let position = stored.ok_or_else(|| no_tensor(source).context("stored ties"))?;
        let mut entry = Entry::new(key, self.entries[position].content.clone());
        entry.tied_to = Some(source.into());
        self.add_entry(entry, self.origins[position])
    }

    /// It fails if the stored spec is not that of the entries.
    pub(super) fn keys(&self) -> Result<KeyList<'_>> {
        KeyList::of_file(&self.entries, self.saved.as_ref()).map_err(in_stored_spec)
    }

    pub(super) fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }

    /// Reads tensors together, into one buffer a file. Scalars are left out, as they are at hand.
    pub(super) fn read_many(&self, positions: &[usize]) -> Result<HashMap<usize, DynTensor>> {
        let mut by_file = vec![Vec::new(); self.files.len()];
        for &position in positions {
            if !matches!(self.entries[position].content, Content::Scalar(_)) {
                by_file[self.origins[position].0].push(position);
            }
        }
        let mut tensors = HashMap::with_capacity(positions.len());
        for positions in by_file.iter().filter(|positions| !positions.is_empty()) {
            let read = self.read_from_one_file(positions)?;
            tensors.extend(positions.iter().copied().zip(read));
        }
        Ok(tensors)
    }

    pub(super) fn read_one(&self, position: usize) -> Result<DynTensor> {
        match &self.entries[position].content {
            Content::Scalar(value) => Ok(value.clone()),
            content if content.is_readable() => {
                Ok(self.read_from_one_file(&[position])?.swap_remove(0))
            }
            other => bail!(Unsupported, "expected a tensor, found {other}"),
        }
    }

    fn read_from_one_file(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let (name, read) = &self.files[self.origins[positions[0]].0];
        let in_file: Vec<usize> = positions.iter().map(|&at| self.origins[at].1).collect();
        match name {
            Some(name) => read(&in_file).map_err(in_shard(name)),
            None => read(&in_file),
        }
    }
}
