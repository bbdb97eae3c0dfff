use std::fs::File;
use std::path::Path;

use super::shard::Access;
use super::sharded::Checkpoint;
use crate::error::Result;
use crate::field::{Field, exact_spec};
use crate::spec::AnySpec;
use crate::tree::named::Binder;

/// Loads a checkpoint with options.
///
/// A file of ours gives the structure and the statics itself. In any other, the keys give the structure,
/// as in [`tree::from_named`](crate::tree::from_named), and statics come from `default` or a template.
///
/// ```
/// use std::collections::BTreeMap;
///
/// use extype::safetensors::{self, Loader};
/// use extype::{ExtensionType, Tensor, f16};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Norm {
///     weight: Tensor<f32>,
/// }
///
/// let half = Tensor::from([f16::ONE; 2]);
/// let keys = ["model.norm.weight", "model.norm.steps", "head.weight"];
/// let bytes = safetensors::to_bytes(&BTreeMap::from(keys.map(|key| (key.to_string(), half.clone()))))?;
///
/// let norm: Norm = Loader::new().prefix("model.norm").ignore_unused().cast_floats().from_bytes(&bytes)?;
/// assert_eq!(norm.weight().as_slice(), [1.0, 1.0]);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    prefix: String,
    ignore_unused: bool,
    cast_floats: bool,
    template: Option<AnySpec>,
}

impl Loader {
    /// A loader that takes the whole file, leaves nothing unused and converts nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads the part under a dotted path, with or without its last dot. The rest of the file is not
    /// read, and does not count as unused. A shard that holds none of the part may be absent.
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        let prefix = prefix.as_ref();
        self.prefix = prefix.strip_suffix('.').unwrap_or(prefix).to_owned();
        self
    }

    /// Passes over the tensors and stored statics that the type has no place for.
    ///
    /// A `Vec` or a map of tensors that gets none, beside keys that are passed over, is taken to be
    /// misnamed and is an error. Give it a `default` if it may be empty.
    pub fn ignore_unused(mut self) -> Self {
        self.ignore_unused = true;
        self
    }

    /// Converts a float tensor to the float dtype that its field declares, to the nearest value. A finite
    /// element that is too large for that dtype is an error.
    pub fn cast_floats(mut self) -> Self {
        self.cast_floats = true;
        self
    }

    /// Takes the statics and variants that the file lacks from `value`, ahead of any `default`.
    /// It is of the type that is loaded. Its tensors are neither kept nor compared, so they may be empty.
    pub fn template<T: Field>(mut self, value: &T) -> Self {
        self.template = Some(exact_spec(value.__node()));
        self
    }

    /// Reads a value from a file, or from the shards that a `.json` index lists, into memory of its own.
    ///
    /// The [`Tensor`](crate::Tensor)s of one file share a buffer, which is freed with the last of them.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is malformed, if it does not fit the type (one error lists all that
    /// is missing, unused or mismatched, before any tensor is read), or if the type's checks fail.
    pub fn load<T: Field>(&self, path: impl AsRef<Path>) -> Result<T> {
        self.open(path.as_ref(), Access::Read)
    }

    /// Like [`load`](Self::load), but the tensors point into a mapping of the file, and are read when
    /// they are first touched. Those that are misaligned, cast or strings are copied.
    ///
    /// # Safety
    ///
    /// Nothing, in this process or another, may write to the file or shorten it while any of its tensors
    /// is alive. [`save`](super::save) to the same path does neither: it replaces the file.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub unsafe fn load_mapped<T: Field>(&self, path: impl AsRef<Path>) -> Result<T> {
        // SAFETY: the caller promises that the file does not change while the mapping lives.
        let map = |file: &File| unsafe { memmap2::Mmap::map(file) };
        self.open(path.as_ref(), Access::Map(&map))
    }

    /// Like [`load`](Self::load), from the bytes of a file.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn from_bytes<T: Field>(&self, bytes: &[u8]) -> Result<T> {
        self.build(Checkpoint::of_bytes(bytes)?)
    }

    fn open<T: Field>(&self, path: &Path, access: Access<'_>) -> Result<T> {
        let checkpoint = Checkpoint::open(path, &self.prefix, access);
        let value = checkpoint.and_then(|checkpoint| self.build(checkpoint));
        value.map_err(|error| error.context(path.display()))
    }

    fn build<T: Field>(&self, mut checkpoint: Checkpoint<'_>) -> Result<T> {
        let binder = Binder {
            prefix: &self.prefix,
            ignore_unused: self.ignore_unused,
            cast_floats: self.cast_floats,
            template: self.template.as_ref(),
            stored: checkpoint.stored.as_ref(),
            ..Binder::default()
        };
        let binding = binder.bind(T::__describe(), &checkpoint.slots)?;
        // A tensor that is converted is read alone when its turn comes, and freed at once.
        checkpoint.preload(&binding.shared_slots())?;
        binding.build(&mut |slot| checkpoint.tensor(slot))
    }
}
