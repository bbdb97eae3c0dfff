//! The options of a save.

use std::collections::BTreeMap;
use std::path::Path;

use super::contents::SaveContents;
use super::header::METADATA;
use super::index::is_index;
use super::metadata::OWN_KEY;
use super::write::FileLayout;
use super::{sharding, stored_spec};
use crate::base::atomic_file::AtomicFile;
use crate::base::error::{Result, bail, cannot};
use crate::base::text::{brief, first_repeated};
use crate::field::{Field, Read, check_again, exact_spec};
use crate::load::{Entry, Fetch, LazyTensor};
use crate::spec::AnySpec;
use crate::tensor::{DynTensor, reserve};

/// Saves a checkpoint with options.
///
/// ```
/// use extype::safetensors::{self, Saver};
/// use extype::Tensor;
///
/// let folder = std::env::temp_dir().join(format!("run-{}", std::process::id()));
/// std::fs::create_dir_all(&folder)?;
/// let index = folder.join("model.safetensors.index.json");
///
/// let layers = vec![Tensor::<f32>::zeros([100])?; 3];
/// Saver::new().metadata("run", "7").max_shard_bytes(800).save(&layers, &index)?;
///
/// assert!(folder.join("model-00002-of-00002.safetensors").exists());
/// assert_eq!(safetensors::read_metadata(&index)?["run"], "7");
/// assert_eq!(safetensors::load::<Vec<Tensor<f32>>>(&folder)?, layers);
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), extype::Error>(())
/// ```
///
/// Every save has the metadata `format = "pt"` unless you replace it, since some versions of
/// transformers need a `format`.
///
/// A save writes each tensor from its own memory. It copies candle's and burn's tensors to the host one
/// at a time, or two to check a tie.
///
/// # How a file is replaced
///
/// A save writes to `.extype-*.tmp` beside the target, syncs it, renames it and syncs the folder. A
/// failed save removes the temporary file, and a killed one leaves it behind.
///
/// A new file gets its mode from the umask, and a replaced one keeps its permissions. A save to a
/// symbolic link keeps the link and writes its target, even one that does not exist yet. A loop of links
/// is an error, as is a target whose folder is missing.
///
/// A link into a cache that names files by their content is an error too, since the cache would then
/// give your file for the published one. That is a target with a hash in its name, in or a few levels
/// below a folder `blobs`, `objects`, `cache` or `md5`, as Hugging Face, Ollama, git-annex and DVC have
/// them. Save to another path, or remove the link first.
///
/// A sharded save is as safe, but needs room for both checkpoints. At every moment the index leads to
/// the whole old one or the whole new one, also for a load that runs meanwhile. For that, the shards are
/// written under hidden names, and get their usual ones, such as `model-00001-of-00003.safetensors`,
/// last. After a killed save the index may list hidden `.extype-*` files: remove only those that it does
/// not list.
///
/// A sharded save removes the files that the old index listed, and no others. It refuses to start if:
///
/// - another file has the name of a new shard;
/// - the index is a link into another folder;
/// - a whole `model.safetensors` lies beside the index, since transformers would load that stale file.
#[derive(Clone, Debug)]
#[must_use]
pub struct Saver {
    metadata: BTreeMap<String, String>,
    max_shard_bytes: Option<u64>,
    ties: Vec<(String, String)>,
    only: Vec<String>,
}

impl Default for Saver {
    fn default() -> Self {
        // Some versions of transformers refuse a file whose metadata has no `format`.
        let metadata = BTreeMap::from([("format".into(), "pt".into())]);
        Self {
            metadata,
            max_shard_bytes: None,
            ties: Vec::new(),
            only: Vec::new(),
        }
    }
}

impl Saver {
    /// A saver that writes one file, with every tensor and the metadata `format = "pt"`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text to the metadata, or replaces it. The key `extype` is reserved, and with shards so
    /// is `total_size`.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Writes shards whose tensors take at most this many bytes. A larger tensor gets a shard of
    /// its own.
    ///
    /// The path to save to is then that of the index, such as `model.safetensors.index.json`.
    pub fn max_shard_bytes(mut self, bytes: u64) -> Self {
        self.max_shard_bytes = Some(bytes);
        self
    }

    /// Leaves out the tensor `key`, which must have the same bits as `source`. A load gives the two
    /// the same memory. Other programs see only `source`.
    pub fn tie(mut self, key: impl Into<String>, source: impl Into<String>) -> Self {
        self.ties.push((key.into(), source.into()));
        self
    }

    /// Writes only the tensors whose keys match, and no statics. In the pattern, `*` is one segment
    /// and `**` any number. Several calls add up, and it is an error if one matches nothing.
    /// [`Loader::update`](crate::Loader::update) puts such a file back into a value.
    pub fn only(mut self, pattern: impl Into<String>) -> Self {
        self.only.push(pattern.into());
        self
    }

    /// Writes a value, with its structure and its statics.
    ///
    /// The save is atomic and durable, in shards too: once it returns the new checkpoint is on the
    /// disk, and at every moment before, the path leads to all of the old one or all of the new.
    ///
    /// # Errors
    ///
    /// As for [`save`](crate::safetensors::save), or if an option cannot apply. With shards, also
    /// if the path does not end in `.json`, or a file that the old index does not list is in the
    /// way: a whole checkpoint of the same stem, or one with a new shard's name.
    pub fn save<T: Field>(&self, value: &T, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = with_value(value.__erased(), |contents, supply| {
            self.write(contents, supply, path)
        });
        saved.map_err(|error| error.context(path.display()))
    }

    pub(crate) fn to_bytes(&self, value: &dyn Read) -> Result<Vec<u8>> {
        with_value(value, |contents, supply| {
            let layout = FileLayout::new(&contents.items, &contents.own, &self.metadata)?;
            let mut bytes = reserve(usize::try_from(layout.size()).unwrap_or(usize::MAX))?;
            layout.write(&mut bytes, supply)?;
            Ok(bytes)
        })
    }

    /// Like [`save`](Self::save), for tensors that are not all in memory. `entries` are those of a
    /// [`Checkpoint`](crate::Checkpoint), or named [`TensorSpec`](crate::TensorSpec)s.
    ///
    /// `read` gives the tensor at a position in that list. It is asked in the order of the file,
    /// and each tensor is dropped before the next, but for strings and the two of a
    /// [`tie`](Self::tie).
    ///
    /// With the `spec` of the value that they came from, its structure and statics are stored,
    /// under the dtypes of the entries. Without one, the file loads by its keys.
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save). Also the error of `read`, an entry that is no tensor or scalar,
    /// a tensor that is not as listed, and a `spec` that has other tensors.
    pub fn save_entries(
        &self,
        entries: &[impl Clone + Into<Entry>],
        spec: Option<&AnySpec>,
        mut read: impl FnMut(usize) -> Result<DynTensor>,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let entries: Vec<Entry> = entries.iter().cloned().map(Into::into).collect();
        let contents = listed(&entries, spec, &mut read);
        let saved = contents.and_then(|contents| self.write(contents, &mut read, path.as_ref()));
        saved.map_err(|error| error.context(path.as_ref().display()))
    }

    fn write(&self, mut contents: SaveContents, supply: &mut Fetch<'_>, path: &Path) -> Result<()> {
        if self.metadata.contains_key(OWN_KEY) {
            bail!(
                Invalid,
                "expected a metadata key of your own, found `{OWN_KEY}`, which is reserved"
            );
        }
        contents.keep_only(&self.only)?;
        contents.tie(&self.ties, supply)?;
        if let Some(max_bytes) = self.max_shard_bytes {
            return sharding::save(&contents, &self.metadata, max_bytes, supply, path);
        }
        if is_index(path) {
            bail!(
                Invalid,
                "expected a name such as `model.safetensors`, found one that ends in `.json`, which loads as an index of shards"
            );
        }
        let layout = FileLayout::new(&contents.items, &contents.own, &self.metadata)?;
        let file = AtomicFile::create(path).map_err(cannot("create the file"))?;
        layout
            .write_file(file, supply)?
            .commit()
            .map_err(cannot("write the file"))
    }
}

/// Lends what a save of the value writes, and a way to get its tensors.
fn with_value<R>(
    value: &dyn Read,
    save: impl FnOnce(SaveContents, &mut Fetch<'_>) -> Result<R>,
) -> Result<R> {
    check_again(value)?;
    let (spec, keys) = stored_spec::assign_keys(&exact_spec(value.__node()));
    let tensors = LazyTensor::all_of(value)?;
    let entries: Vec<Entry> = keys
        .into_iter()
        .zip(&tensors)
        .map(|(key, tensor)| Entry::new(key, tensor.content()))
        .collect();
    let supply = &mut |position: usize| tensors[position].read();
    save(SaveContents::new(&entries, Some(spec), supply)?, supply)
}

fn listed(
    entries: &[Entry],
    spec: Option<&AnySpec>,
    supply: &mut Fetch<'_>,
) -> Result<SaveContents> {
    let keys = entries.iter().map(|entry| entry.key.as_str());
    if let Some(key) = first_repeated(keys.chain([METADATA])) {
        bail!(
            Invalid,
            "expected each key once, and none that is `{METADATA}`, found `{}`",
            brief(key)
        );
    }
    let spec = spec.map(|spec| stored_spec::fitted_to(spec, entries));
    SaveContents::new(entries, spec.transpose()?, supply)
}
