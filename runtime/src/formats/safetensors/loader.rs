//! The methods of [`Loader`] that read a file.

use std::fs::File;
use std::path::Path;

use super::shard::Access;
use super::sharded::Checkpoint;
use crate::error::Result;
use crate::field::Field;
use crate::named::Loader;

impl Loader {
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
        let binder = self.binder(checkpoint.stored.as_ref());
        let binding = binder.bind(T::__describe(), &checkpoint.slots)?;
        // A tensor that is converted is read alone when its turn comes, and freed at once.
        checkpoint.preload(&binding.shared_slots())?;
        binding.build(&mut |slot| checkpoint.tensor(slot))
    }
}
