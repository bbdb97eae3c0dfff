//! A checkpoint with no type to load it into.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::files::OpenFiles;
use super::safetensors::{in_tensor, without_keys};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::load::scale_keys;
use crate::reflect::{Entry, Input};
use crate::spec::AnySpec;
use crate::tensor::DynTensor;

/// An open checkpoint of any format, with no type to load it into.
///
/// Opening one reads only its headers, and each tensor is read when you ask for it. So it may be
/// larger than memory. [`Loader`](crate::Loader) loads one into a type.
///
/// ```
/// use extype::{Checkpoint, Tensor, safetensors};
///
/// let path = std::env::temp_dir().join(format!("pair-{}.safetensors", std::process::id()));
/// safetensors::save(&[Tensor::from([1i32, 2]), Tensor::from([3])], &path)?;
///
/// let checkpoint = Checkpoint::open(&path)?;
/// let keys: Vec<&str> = checkpoint.entries().iter().map(|entry| entry.key.as_str()).collect();
/// assert_eq!(keys, ["0", "1"]);
/// assert_eq!(checkpoint.read("1")?.as_slice::<i32>()?, [3]);
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), extype::Error>(())
/// ```
pub struct Checkpoint {
    path: PathBuf,
    files: OpenFiles<'static>,
}

impl Checkpoint {
    /// Opens a file, the shards that a `.json` index lists, or the one checkpoint in a folder. A
    /// file's content tells its format, not its name.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or its header is malformed or does not fit its size. If a folder
    /// has no checkpoint, or several of which none is the obvious one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, files) = OpenFiles::find(path.as_ref(), &|path| Input::open(path), &|_| true)?;
        if files.saved.is_some() {
            files
                .keys()
                .map_err(|error| error.context(path.display()))?;
        }
        Ok(Self { path, files })
    }

    /// The file or the index that was opened. For a folder, it is the one that was found there.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is one shard, and so holds only a part of a checkpoint.
    pub fn is_shard(&self) -> bool {
        self.files.is_shard
    }

    /// Every key with its dtype and shape, in the order of the file, and shard after shard. The
    /// statics of a file of ours are in its [`contents`](Self::contents).
    pub fn entries(&self) -> &[Entry] {
        &self.files.entries
    }

    /// The [`entries`](Self::entries) with all else that a file of ours holds: each static, `None`,
    /// empty container and variant, in the order of the saved value. A key may then come more than
    /// once, as a variant has the key of its only field. For any other file it is just the entries.
    pub fn contents(&self) -> Vec<Entry> {
        // `open` has refused a file whose keys cannot be listed.
        let keys = self.files.keys();
        let entries = keys.iter().flat_map(|keys| keys.entries());
        entries.map(|(_, entry)| entry).collect()
    }

    /// The text that was saved beside the tensors, less our own key `extype`. Only safetensors
    /// files, indexes and GGUF files have any.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.files.metadata
    }

    /// The exact spec of the value that was saved, if extype saved one.
    pub fn spec(&self) -> Option<AnySpec> {
        self.files.saved.as_ref().map(without_keys)
    }

    /// Reads one tensor into memory of its own. A [packed](crate::reflect::Content::Packed) one
    /// comes as its bytes.
    ///
    /// # Errors
    ///
    /// If there is no such key, it is no tensor or scalar, or the file cannot be read.
    pub fn read(&self, key: &str) -> Result<DynTensor> {
        self.with_entry(key, |position| self.files.read_one(position))
    }

    /// Reads one tensor and [casts](DynTensor::cast) it. Packed `F4` and `F8_E8M0` tensors give
    /// their values, and so do the quantised tensors of a GGUF file.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), or if an element does not fit `dtype`. It is an
    /// [`Unsupported`](crate::ErrorKind::Unsupported) error if the cast would change the tensor's
    /// meaning: it is a quantised weight that has a scale, one of its whole numbers would change,
    /// or it would become all zeros.
    pub fn read_as(&self, key: &str, dtype: DType) -> Result<DynTensor> {
        self.with_entry(key, |position| {
            let content = &self.files.entries[position].content;
            let scale = scale_keys(key, content).find(|scale| self.files.position(scale).is_some());
            if let Some(scale) = scale.filter(|_| content.dtype() != Some(dtype)) {
                bail!(Unsupported, "expected plain floats to cast, found a quantised weight that needs its scale `{}`", brief(scale));
            }
            content.cast(&self.files.read_one(position)?, dtype)
        })
    }

    fn with_entry(
        &self,
        key: &str,
        read: impl FnOnce(usize) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let find_and_read = || match self.files.position(key) {
            Some(position) => read(position).map_err(in_tensor(key)),
            None => bail!(Structure, "expected the key `{}`, found none", brief(key)),
        };
        find_and_read().map_err(|error| error.context(self.path.display()))
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Checkpoint");
        fields
            .field("path", &self.path)
            .field("entries", &self.entries().len())
            .finish_non_exhaustive()
    }
}
