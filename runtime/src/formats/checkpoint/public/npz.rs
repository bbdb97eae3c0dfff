//! NumPy's `.npz` files, for `np.load`. [`Loader`](extype::Loader) and [`Checkpoint`](extype::Checkpoint)
//! read those and `.npy` files.
//!
//! ```
//! use extype::{ExtensionType, Loader, Tensor, npz};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Fit {
//!     weights: Tensor<f64>,
//!     steps: u32,
//! }
//!
//! let path = std::env::temp_dir().join(format!("fit-{}.npz", std::process::id()));
//! let fit = Fit::new(Tensor::from([0.5, 1.5]), 100)?;
//! npz::save(&fit, &path)?;
//! assert_eq!(Loader::new().load::<Fit>(&path)?, fit);
//! # std::fs::remove_file(path).unwrap();
//! # Ok::<(), extype::Error>(())
//! ```

use std::path::Path;

use crate::base::error::Result;
use crate::field::{Field, check_again, exact_spec, lost_step};
use crate::formats::checkpoint::npz::check_content;
pub use crate::formats::checkpoint::npz::save_entries;
use crate::load::{Content, Entry, KeyList, LazyTensor};

/// Writes each tensor of a value under its dotted path, as `np.savez` would, and each static as an array
/// of rank 0. The save is atomic and durable.
///
/// The file has only keys, so like [`tree::to_named`](extype::tree::to_named) it has no trace of a `None`
/// or of an empty container.
///
/// # Errors
///
/// If the file cannot be written, two things have one key, or NumPy cannot hold something: `bf16` and
/// 8-bit floats, a string that ends in NUL, an integer of over 64 bits, a `TensorShape`, or an `opaque`
/// field that differs from its default.
pub fn save<T: Field>(value: &T, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let (entries, tensors) = arrays_of(value).map_err(|error| error.context(path.display()))?;
    // The tensors are asked for in turn, and the statics not at all.
    let mut tensors = tensors.iter();
    save_entries(
        &entries,
        |_| tensors.next().ok_or_else(lost_step)?.read(),
        path,
    )
}

fn arrays_of<T: Field>(value: &T) -> Result<(Vec<Entry>, Vec<LazyTensor<'_>>)> {
    check_again(value.__erased())?;
    let spec = exact_spec(value.__node());
    let keys = KeyList::of_value(&spec);
    let mut entries = Vec::new();
    for (index, entry) in keys.entries() {
        if !matches!(
            entry.content,
            Content::None | Content::Empty | Content::Variant(_)
        ) {
            check_content(&entry.content).map_err(|error| keys.locate(index, error))?;
            entries.push(entry);
        }
    }
    Ok((entries, LazyTensor::all_of(value.__erased())?))
}
