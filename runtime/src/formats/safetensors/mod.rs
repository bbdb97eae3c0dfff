//! Checkpoints in the safetensors format: our own, which hold any [`Field`], and other people's.
//!
//! ```
//! use extype::{ExtensionType, Tensor, safetensors};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Embedding {
//!     #[extype(shape = [vocabulary, hidden])]
//!     weight: Tensor<f32>,
//!     language: String,
//! }
//!
//! let embedding = Embedding::new(Tensor::zeros([100, 8])?, "en".into())?;
//! let bytes = safetensors::to_bytes(&embedding)?;
//! assert_eq!(safetensors::from_bytes::<Embedding>(&bytes)?, embedding);
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! [`Loader`] has the options. `docs/checkpoints.md` describes the format.

// The safetensors crate is not used: its parser drops duplicate keys and needs the whole file in memory.

mod encoding;
mod header;
mod index;
mod loader;
mod metadata;
mod outline;
mod shard;
mod sharded;
mod write;

use std::io::{self, BufWriter};
use std::path::Path;

pub use crate::named::Loader;

use self::index::is_index;
use self::shard::Access;
use self::sharded::Checkpoint;
use self::write::Contents;
use crate::atomic_file::AtomicFile;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::Field;
use crate::spec::AnySpec;
use crate::tensor::reserve;

#[cfg(target_endian = "big")]
compile_error!("the `safetensors` feature needs a little-endian target");

/// Small tensors are gathered into writes of this size; larger ones go straight from their own memory.
const WRITE_BUFFER: usize = 256 << 10;

/// Writes a value to a file, with its structure and its statics.
///
/// The save is atomic and durable: once it returns the new file is on the disk, and until then the old
/// one is whole. Values with the same bits give the same bytes.
///
/// ```
/// use extype::{Tensor, safetensors};
///
/// let path = std::env::temp_dir().join(format!("step-{}.safetensors", std::process::id()));
/// safetensors::save(&(Tensor::from([0.5f32, 1.5]), 100u64), &path)?;
///
/// assert_eq!(safetensors::read_spec(&path)?.to_string(), "(f32[2], 100)");
/// let (weights, step): (Tensor<f32>, u64) = safetensors::load(&path)?;
/// assert_eq!((weights.as_slice(), step), (&[0.5, 1.5][..], 100));
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the path ends in `.json`, the file cannot be written, an `opaque` field differs from its default,
/// the value nests more than 128 levels deep, or its header would pass the format's limit of 100 MB.
pub fn save<T: Field>(value: &T, path: impl AsRef<Path>) -> Result<()> {
    let save = |path| {
        if is_index(path) {
            bail!(
                Invalid,
                "expected a name such as `model.safetensors`, found one that ends in `.json`, which loads as an index of shards"
            );
        }
        let contents = Contents::of(value.__erased())?;
        let file = AtomicFile::create(path).map_err(cannot("create the file"))?;
        let mut buffered = BufWriter::with_capacity(WRITE_BUFFER, file);
        contents.write(&mut buffered)?;
        let file = buffered.into_inner().map_err(io::IntoInnerError::into_error);
        file.and_then(AtomicFile::commit).map_err(cannot("write the file"))
    };
    save(path.as_ref()).map_err(|error| error.context(path.as_ref().display()))
}

/// The bytes that [`save`] writes.
///
/// # Errors
///
/// As for [`save`], or if the memory cannot be had.
pub fn to_bytes<T: Field>(value: &T) -> Result<Vec<u8>> {
    let contents = Contents::of(value.__erased())?;
    let mut bytes = reserve(usize::try_from(contents.size()).unwrap_or(usize::MAX))?;
    contents.write(&mut bytes)?;
    Ok(bytes)
}

/// Reads a value from a file, or from the shards that a `.json` index lists, into memory of its own.
///
/// # Errors
///
/// See [`Loader::load`].
pub fn load<T: Field>(path: impl AsRef<Path>) -> Result<T> {
    Loader::new().load(path)
}

/// Like [`load`], but the tensors point into a mapping of the file.
///
/// # Safety
///
/// See [`Loader::load_mapped`].
///
/// # Errors
///
/// See [`Loader::load`].
pub unsafe fn load_mapped<T: Field>(path: impl AsRef<Path>) -> Result<T> {
    // SAFETY: the caller makes the same promise.
    unsafe { Loader::new().load_mapped(path) }
}

/// Reads a value from the bytes of a file, and copies its tensors out of them.
///
/// # Errors
///
/// See [`Loader::load`].
pub fn from_bytes<T: Field>(bytes: &[u8]) -> Result<T> {
    Loader::new().from_bytes(bytes)
}

/// The spec of what a file or a `.json` index holds, from the headers alone.
///
/// For a file of ours it is the exact spec of the saved value. For any other it is a tree of maps and
/// sequences made from the dotted keys, whose [`tensor_specs`](crate::TypeSpec::tensor_specs) have those
/// keys as their names.
///
/// # Errors
///
/// If the file cannot be read, or its header is malformed or does not fit its size.
pub fn read_spec(path: impl AsRef<Path>) -> Result<AnySpec> {
    let read = |path| {
        let checkpoint = Checkpoint::open(path, "", Access::Read)?;
        checkpoint.stored.as_ref().map_or_else(|| Ok(outline::of(&checkpoint.slots)), metadata::without_keys)
    };
    read(path.as_ref()).map_err(|error| error.context(path.as_ref().display()))
}

fn cannot(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(ErrorKind::Io, format_args!("cannot {action}: {error}")).with_source(error)
}

fn in_tensor(key: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("tensor `{}`", crate::text::brief(key)))
}
