//! NumPy's `.npz` files, for `np.load`. [`Loader`](extype::Loader) and
//! [`Checkpoint`](extype::Checkpoint) read those and `.npy` files.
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

use std::fmt::Display;
use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{Field, check_again, exact_spec};
use crate::formats::checkpoint::npz::check_content;
pub use crate::formats::checkpoint::npz::save_entries;
use crate::load::{Content, Entry, KeyList, LazyTensor, Loader, MatchPurpose};
use crate::spec::AnySpec;
use crate::tensor::DynTensor;
use crate::tree::diff::{DifferenceKind, diff};

/// Writes each tensor of a value under its dotted path, as `np.savez` would, and each static as an
/// array of rank 0. The save is atomic and durable.
///
/// The file has only keys, and no trace of a `None`, an empty container or a variant with fields.
/// So the save is refused unless its keys load as the same value.
///
/// # Errors
///
/// If the file cannot be written, would load as another value, or NumPy cannot hold something:
/// `bf16` and 8-bit floats, a string that ends in NUL, an integer of over 64 bits, a `TensorShape`,
/// or an `opaque` field that differs from its default.
pub fn save<T: Field>(value: &T, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let arrays = ValueArrays::of(value).map_err(|error| error.context(path.display()))?;
    save_entries(&arrays.entries, |position| arrays.read(position), path)
}

/// What an `.npz` holds of a value.
struct ValueArrays<'a> {
    entries: Vec<Entry>,
    /// One for each entry.
    tensors: Vec<LazyTensor<'a>>,
}

impl<'a> ValueArrays<'a> {
    fn of<T: Field>(value: &'a T) -> Result<Self> {
        check_again(value.__erased())?;
        let spec = exact_spec(value.__node());
        let keys = KeyList::of_value(&spec);
        let mut leaves = LazyTensor::all_of(value.__erased())?.into_iter();
        let mut arrays = Self {
            entries: Vec::new(),
            tensors: Vec::new(),
        };
        for (index, mut entry) in keys.entries() {
            let tensor = match &entry.content {
                Content::None | Content::Empty | Content::Variant(_) => continue,
                Content::Scalar(value) => Some(LazyTensor::Host(value.clone())),
                other => {
                    check_content(other).map_err(|error| keys.locate(index, error))?;
                    leaves.next()
                }
            };
            // A load lists an array of rank 0 as a scalar, which can fill a static too.
            if let (Some(tensor), Some((_, []))) = (&tensor, entry.content.layout()) {
                entry.content = Content::Scalar(tensor.read()?);
            }
            arrays.entries.push(entry);
            arrays.tensors.extend(tensor);
        }
        arrays.check_round_trip(value, &spec)?;
        Ok(arrays)
    }

    fn read(&self, position: usize) -> Result<DynTensor> {
        self.tensors[position].read()
    }

    fn check_round_trip<T: Field>(&self, value: &T, spec: &AnySpec) -> Result<()> {
        let keys = KeyList::of_file(&self.entries, None)?;
        let matched = Loader::new()
            .match_type(T::__describe(), keys, MatchPurpose::Named)
            .map_err(unloadable)?;
        if matched.is_sure_to_give(spec) {
            return Ok(());
        }
        let loaded: T = matched
            .build(&mut |position| self.read(position))
            .map_err(unloadable)?;
        if exact_spec(loaded.__node()) == *spec {
            return Ok(());
        }
        let differences = diff(value, &loaded);
        let first = differences
            .iter()
            .find(|found| found.kind() == DifferenceKind::Structure);
        let found = first.or(differences.first()).map(ToString::to_string);
        Err(not_the_same(format_args!(
            "that it would load as another ({})",
            found.unwrap_or_default()
        )))
    }
}

fn unloadable(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Limit => error,
        _ => not_the_same(format_args!("that it would not load ({error})")),
    }
}

fn not_the_same(found: impl Display) -> Error {
    Error::mismatch(ErrorKind::Unsupported, "a value that its keys alone can give back", found)
        .hint("`safetensors::save` keeps all of it, and a map from `tree::to_named` saves just its tensors")
}
