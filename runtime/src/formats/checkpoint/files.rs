//! The open files of a checkpoint: one, or the shards that an index lists.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::folder;
use super::format::{self, Listed, Reader};
use super::index::{Index, is_index};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::formats::checkpoint::safetensors::{Own, stored_spec};
use crate::reflect::{Content, Entry, Input};
use crate::spec::AnySpec;
use crate::tensor::DynTensor;

/// How often the shards are opened anew, while saves keep replacing their index.
const MOST_TRIES: usize = 100;

#[derive(Default)]
pub(super) struct Files<'a> {
    pub(super) entries: Vec<Entry>,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) stored: Option<AnySpec>,
    /// By entry.
    places: Vec<Place>,
    positions: HashMap<String, usize>,
    members: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
struct Place {
    member: usize,
    /// Among that file's own entries.
    position: usize,
}

struct Member<'a> {
    read: Reader<'a>,
    /// As the index spells it.
    name: Option<String>,
}

fn in_shard(name: Option<&str>, error: Error) -> Error {
    match name {
        Some(name) => error.context(format_args!("shard `{}`", brief(name))),
        None => error,
    }
}

/// How to open a checkpoint.
pub(super) struct Open<'a> {
    pub(super) input: &'a dyn Fn(&Path) -> Result<Input<'static>>,
    /// Whether a key may be read. A shard that has none such may be absent.
    pub(super) needs: &'a dyn Fn(&str) -> bool,
}

impl Open<'_> {
    /// Gives the path of the file or the index too. An error names it.
    pub(super) fn find(&self, path: &Path) -> Result<(PathBuf, Files<'static>)> {
        let found = if path.is_dir() {
            folder::checkpoint_in(path)
        } else {
            Ok(path.to_owned())
        };
        let path = found.map_err(|error| error.context(path.display()))?;
        let files = if is_index(&path) {
            self.sharded(&path)
        } else {
            (self.input)(&path).and_then(Files::of)
        };
        let files = files.map_err(|error| error.context(path.display()))?;
        Ok((path, files))
    }

    /// A save replaces the index before it touches a shard. So if the index is still the same file once all
    /// its shards are open, they are of one save.
    fn sharded(&self, path: &Path) -> Result<Files<'static>> {
        for _ in 0..MOST_TRIES {
            let index = Index::read(path)?;
            let files = self.shards(&index);
            if index.is_current() {
                return files;
            }
        }
        bail!(
            Io,
            "expected an index that stays while its shards are opened, found it replaced {MOST_TRIES} times"
        )
    }

    fn shards(&self, index: &Index) -> Result<Files<'static>> {
        let own = index.own()?;
        let ties = own.iter().flat_map(|own| &own.tied);
        let sources: HashSet<&String> = ties
            .filter(|(key, _)| (self.needs)(key))
            .map(|(_, source)| source)
            .collect();
        let mut files = Files {
            metadata: index.metadata(),
            ..Files::default()
        };
        let mut absent = HashSet::new();
        for (name, keys) in index.shards() {
            let is_needed = keys
                .iter()
                .any(|key| sources.contains(key) || (self.needs)(key));
            // The others are tried too, as a shard may hold tensors that the index omits.
            match self.shard(index, name, keys) {
                Ok(listed) => {
                    let counts = |key: &str| index.shard_of(key).is_none_or(|owner| owner == name);
                    let pushed = files.push(listed, Some(name.clone()), counts);
                    pushed.map_err(|error| {
                        error.hint("list it in the index, under the shard that counts")
                    })?;
                }
                Err(error) if is_needed => return Err(in_shard(Some(name), error)),
                Err(_) => absent.extend(keys.iter().map(String::as_str)),
            }
        }
        own.into_iter()
            .try_for_each(|own| files.adopt(own, absent.clone()))?;
        Ok(files)
    }

    fn shard(&self, index: &Index, name: &str, keys: &[String]) -> Result<Listed<'static>> {
        let listed = format::list((self.input)(&index.path_of(name))?)?;
        let held: HashSet<&str> = listed
            .entries
            .iter()
            .map(|entry| entry.key.as_str())
            .collect();
        if let Some(key) = keys.iter().find(|key| !held.contains(key.as_str())) {
            bail!(
                Format,
                "expected the tensor `{}`, as the index says, found none",
                brief(key)
            );
        }
        Ok(listed)
    }
}

impl<'a> Files<'a> {
    pub(super) fn of(input: Input<'a>) -> Result<Self> {
        let mut listed = format::list(input)?;
        let mut files = Self {
            stored: listed.stored.take(),
            ..Self::default()
        };
        files.push(listed, None, |_| true)?;
        Ok(files)
    }

    /// Adds the entries whose keys count.
    fn push(
        &mut self,
        listed: Listed<'a>,
        name: Option<String>,
        counts: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let member = self.members.len();
        self.members.push(Member {
            read: listed.read,
            name,
        });
        for (key, value) in listed.metadata {
            self.metadata.entry(key).or_insert(value);
        }
        for (position, mut entry) in listed.entries.into_iter().enumerate() {
            if counts(&entry.key) {
                entry.tied_to.take_if(|source| !counts(source));
                self.push_entry(entry, Place { member, position })?;
            }
        }
        Ok(())
    }

    fn push_entry(&mut self, entry: Entry, place: Place) -> Result<()> {
        if self
            .positions
            .insert(entry.key.clone(), self.entries.len())
            .is_some()
        {
            bail!(
                Format,
                "expected each key once, found the duplicate `{}`",
                brief(&entry.key)
            );
        }
        self.entries.push(entry);
        self.places.push(place);
        Ok(())
    }

    /// Takes the ties and the spec of an index of ours. The `absent` keys are in shards that are not open.
    fn adopt(&mut self, own: Own, absent: HashSet<&str>) -> Result<()> {
        let (unreachable, ties): (Vec<_>, Vec<_>) = own
            .tied
            .iter()
            .partition(|(_, source)| absent.contains(source.as_str()));
        for (source, entry) in stored_spec::tied_entries(ties, &self.entries)? {
            self.push_entry(entry, self.places[source])?;
        }
        let absent = absent
            .into_iter()
            .chain(unreachable.iter().map(|(key, _)| key.as_str()))
            .collect();
        own.spec
            .iter()
            .try_for_each(|spec| stored_spec::check(spec, &self.entries, &absent))?;
        self.stored = own.spec;
        Ok(())
    }

    pub(super) fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }

    /// Reads tensors together, into one buffer a file. Scalars are left out, as they are at hand.
    pub(super) fn read_many(&self, positions: &[usize]) -> Result<HashMap<usize, DynTensor>> {
        let mut by_member = BTreeMap::<usize, Vec<usize>>::new();
        for &position in positions {
            if !matches!(self.entries[position].content, Content::Scalar(_)) {
                by_member
                    .entry(self.places[position].member)
                    .or_default()
                    .push(position);
            }
        }
        let mut tensors = HashMap::with_capacity(positions.len());
        for (member, positions) in by_member {
            tensors.extend(
                positions
                    .iter()
                    .copied()
                    .zip(self.read_from(member, &positions)?),
            );
        }
        Ok(tensors)
    }

    pub(super) fn read_one(&self, position: usize) -> Result<DynTensor> {
        match &self.entries[position].content {
            Content::Tensor(_) | Content::Packed { .. } => Ok(self
                .read_from(self.places[position].member, &[position])?
                .swap_remove(0)),
            Content::Scalar(value) => Ok(value.clone()),
            other => Err(Error::mismatch(
                ErrorKind::Unsupported,
                "a tensor",
                other.title(),
            )),
        }
    }

    fn read_from(&self, member: usize, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let Member { read, name } = &self.members[member];
        let own: Vec<usize> = positions
            .iter()
            .map(|&position| self.places[position].position)
            .collect();
        read(&own).map_err(|error| in_shard(name.as_deref(), error))
    }
}
