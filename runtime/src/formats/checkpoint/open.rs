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
///
/// # Bad files
///
/// These rules hold for a load too. No size in a header is allocated before it has been compared with
/// the file's size. Each of these is a `Format` error that names the file and the cause:
///
/// - a truncated file, a Git LFS pointer, or a file of another known format;
/// - in safetensors, offsets that overlap, leave a gap or disagree with a shape, a duplicate key, a bool
///   other than 0, 1 or 255 (true in Pillow's masks), metadata that disagrees with the tensors, or a
///   newer format version;
/// - in NumPy's and PyTorch's files, a wrong size or checksum, members that overlap, share a name or are
///   miscounted, several archives end to end (as in a `.distcp` file), a view that leaves its storage,
///   or a malformed pickle or header;
/// - in GGUF, a header of over 100 MB or with more than 262,144 tensors or metadata keys, tensors that
///   overlap or are misaligned, a repeated key, an alignment that is no power of two, a row that ends
///   inside a block, or a big-endian file.
///
/// A small file cannot expand without bound:
///
/// | what could expand | limit | past it |
/// |---|---|---|
/// | a compressed array | 1,032 times its bytes, which is all that deflate can do | `Format`. Within that, `Limit` if the system has no such memory. |
/// | a compressed pickle | 16 times the file's size, or 1 MiB | `Limit` |
/// | a pickle | 2<sup>23</sup> instructions, which is about 200,000 tensors | `Limit` |
/// | nested dicts and lists | 128 levels | `Limit`, as for a cycle |
/// | the keys of objects that appear several times | 4 MiB, and 256 bytes for each instruction, up to 256 MiB | `Limit` |
/// | a tensor with strides of 0 | 256 MiB, or 1,024 times its storage | `Unsupported`, unless it is ignored |
/// | all views of a file that are not row-major | 1 GiB, or 1,024 times the file | the same |
/// | the arrays of rank 0 in an `.npz`, which are read with its headers | 16 MiB | The others fill only tensors. |
///
/// # PyTorch
///
/// Pickle protocols 1 to 5 load. A dict may be an `OrderedDict`, a `defaultdict` or a `Counter`. A NumPy
/// number, bool or short string counts as Python's, and a string also fills a `char` or names a variant.
/// A `None` or an empty container that the type has no place for does not count as unused. Where two
/// paths spell one key, as in `{"a.b": x, "a": {"b": y}}`, that key cannot be read and the others can.
///
/// The checksum of each storage is verified as it is read, also by `load_mapped`. The format from before
/// PyTorch 1.6 has none, nor has a file saved after `set_crc32_options(False)`.
///
/// A tensor may come from any device, XLA too, with any offset and strides. Row-major tensors are read
/// into one buffer, and those that share a storage share their memory. Any other view, such as a
/// transposed one, is copied into row-major order.
///
/// # GGUF
///
/// `F16`, `BF16`, `F32`, `F64` and `I8` to `I64` are plain tensors. candle's `Arc<QTensor>` also takes
/// the first three, and its spec says `f32`. A field that asks for more than a type can give is an error
/// that names the type, as is one for a tensor of an unknown type. The file's other tensors still load.
///
/// Metadata make no items of a `Vec` or a map. Arrays of arrays, and text that is not UTF-8, fill
/// nothing. In `Checkpoint::entries` they have `is_metadata`. `Checkpoint::metadata` has those that are
/// no arrays, as text.
///
/// It is an error if a part of a split file is missing, renamed or in another's place, or if the parts
/// do not have as many tensors as they say.
pub struct Checkpoint {
    path: PathBuf,
    files: OpenFiles<'static>,
}

impl Checkpoint {
    /// Opens a file, the shards that a `.json` index lists, or the one checkpoint in a folder. A
    /// file's content tells its format, not its name.
    ///
    /// In a folder, a hidden file never counts, nor does a shard without its index. What a trainer saves
    /// beside a model counts only if the folder has nothing else: `training_args`, `optimizer`,
    /// `scheduler`, `scaler`, `rng_state` and `random_states`.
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
    ///
    /// A file is a shard if we saved it as one, an index beside it lists it with others, or its name is
    /// like `model-00001-of-00003.safetensors`. A load refuses one, unless a `prefix` names the part
    /// that it wants. An index beside it then says whether other shards have more of that part.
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
