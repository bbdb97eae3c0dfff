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
//! [`Loader`] and [`Saver`] have the options. `docs/formats.md` describes the format.

use std::collections::BTreeMap;
use std::path::Path;

use super::outline;
use crate::base::error::Result;
use crate::field::Field;
use crate::formats::checkpoint::open::Checkpoint;
pub use crate::formats::checkpoint::safetensors::Saver;
use crate::load::Loader;
use crate::spec::AnySpec;

/// Writes a value to a file, with its structure and its statics.
///
/// The save is atomic and durable: once it returns the new file is on the disk, and until then the
/// old one is whole. Values with the same bits give the same bytes.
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
/// If the path ends in `.json`, the file cannot be written, an `opaque` field differs from its
/// default, the value nests more than 128 levels deep, or its header would pass the format's limit
/// of 100 MB.
pub fn save<T: Field>(value: &T, path: impl AsRef<Path>) -> Result<()> {
    Saver::new().save(value, path)
}

/// The bytes that [`save`] writes.
///
/// # Errors
///
/// As for [`save`], or if the memory cannot be had.
pub fn to_bytes<T: Field>(value: &T) -> Result<Vec<u8>> {
    Saver::new().to_bytes(value.__erased())
}

/// Reads a value from a file, or from the shards that a `.json` index lists, into memory of its
/// own.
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
/// For a file of ours it is the exact spec of the saved value. For any other it is a tree of maps
/// and sequences made from the dotted keys, whose [`tensor_specs`](crate::TypeSpec::tensor_specs)
/// have those keys as their names.
///
/// Past 128 levels, the rest of such a key stays unsplit.
///
/// # Errors
///
/// If the file cannot be read, or its header is malformed or does not fit its size.
pub fn read_spec(path: impl AsRef<Path>) -> Result<AnySpec> {
    let checkpoint = Checkpoint::open(path)?;
    Ok(checkpoint
        .spec()
        .unwrap_or_else(|| outline::of(checkpoint.entries())))
}

/// The text that was saved beside the tensors of a file or a `.json` index, less our own key
/// `extype`.
///
/// # Errors
///
/// As for [`read_spec`].
pub fn read_metadata(path: impl AsRef<Path>) -> Result<BTreeMap<String, String>> {
    Ok(Checkpoint::open(path)?.metadata().clone())
}
