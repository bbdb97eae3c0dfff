//! The methods of [`Loader`] that read a file.

use std::collections::HashMap;
use std::path::Path;

use super::files::{OpenFiles, OpenPath};
use super::folder;
use crate::base::error::{ErrorKind, Result, bail, cannot};
use crate::field::Field;
use crate::load::{LazyTensor, Loader, MatchPurpose};
use crate::reflect::{Input, open_file};

/// The tensors of the value that an `update` starts from.
type UpdatedTensors<'a> = Option<&'a [LazyTensor<'a>]>;

impl Loader {
    /// Reads a value from a file, or from the shards that a `.json` index lists, into memory of its
    /// own. It takes any path that [`Checkpoint::open`](crate::Checkpoint::open) does.
    ///
    /// The [`Tensor`](crate::Tensor)s of one file share a buffer, which is freed with the last of
    /// them.
    ///
    /// On 64-bit Linux a large buffer uses huge pages, and the `rayon` feature fills it from several
    /// threads. A tensor that is cast, or becomes another crate's type, is read alone and freed once
    /// converted.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is malformed or is one shard of several, if it does not fit the
    /// type (one error lists all that is missing, unused or mismatched, before any tensor is read),
    /// or if the type's checks fail.
    pub fn load<T: Field>(&self, path: impl AsRef<Path>) -> Result<T> {
        self.open(path.as_ref(), &|path| Input::open(path), None)
    }

    /// A copy of `value` with the file's tensors and statics in place of its own. The file may hold
    /// only some, as one from [`Saver::only`](crate::safetensors::Saver::only) does. The other
    /// tensors are clones, on their device.
    ///
    /// Each key of the file must be used, and may fill an `Option` that was `None`. The file's tensors
    /// are loaded as in `load`, so on a GPU give `device` too.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), or if the file gives no tensor, or beside
    /// [`fill_from`](Self::fill_from).
    pub fn update<T: Field>(&self, value: &T, path: impl AsRef<Path>) -> Result<T> {
        let tensors = LazyTensor::all_of(value.__erased())?;
        self.updating(value)?
            .open(path.as_ref(), &|path| Input::open(path), Some(&tensors))
    }

    /// Like [`load`](Self::load), but the tensors point into a mapping of the file, and are read
    /// when they are first touched. Those that are misaligned, cast or strings are copied.
    ///
    /// # Safety
    ///
    /// Nothing, in this process or another, may write to the file or shorten it while any of its
    /// tensors is alive. [`save`](crate::safetensors::save) to the same path does neither: it
    /// replaces the file.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub unsafe fn load_mapped<T: Field>(&self, path: impl AsRef<Path>) -> Result<T> {
        let map = |path: &Path| {
            let file = open_file(path)?;
            // SAFETY: the caller promises that the file does not change while the mapping lives.
            let mapping = unsafe { memmap2::Mmap::map(&file) };
            mapping.map(Input::mapped).map_err(cannot("map the file"))
        };
        self.open(path.as_ref(), &map, None)
    }

    /// Like [`load`](Self::load), from the bytes of a file.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn from_bytes<T: Field>(&self, bytes: &[u8]) -> Result<T> {
        self.build(&OpenFiles::of(Input::from_bytes(bytes))?, None)
    }

    fn open<T: Field>(
        &self,
        path: &Path,
        open: OpenPath<'_>,
        updated: UpdatedTensors<'_>,
    ) -> Result<T> {
        let (path, files) = OpenFiles::find(path, open, &|key| self.may_take(key))?;
        // The index knows whether other shards have more of the part that a prefix names.
        if files.is_shard
            && self.has_prefix()
            && let Some(index) = folder::index_of(&path)
        {
            return self.open(&index, open, updated);
        }
        self.build(&files, updated)
            .map_err(|error| error.context(path.display()))
    }

    fn build<T: Field>(&self, files: &OpenFiles<'_>, updated: UpdatedTensors<'_>) -> Result<T> {
        if files.is_shard && !self.has_prefix() {
            bail!(
                Format,
                "expected a whole checkpoint, found one shard of it; load its index or its folder, or name a part with `prefix`"
            );
        }
        let binding = self.match_type(T::__describe(), files.keys()?, MatchPurpose::Checkpoint)?;
        binding.check_sizes(T::__describe())?;
        let kept = match files.read_many(&binding.kept()) {
            // Read alone, the malformed tensor fails again, and the error gets its path.
            Err(error) if error.kind() == ErrorKind::Format => HashMap::new(),
            other => other?,
        };
        // A tensor that is converted is read alone when its turn comes, and freed at once.
        let fetch = &mut |position| {
            kept.get(&position)
                .cloned()
                .map_or_else(|| files.read_one(position), Ok)
        };
        match updated {
            Some(tensors) => binding.build_filled(tensors, fetch),
            None => binding.build(fetch),
        }
    }
}
