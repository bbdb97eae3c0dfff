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

mod elements;
mod header;
mod read;
mod value;
mod write;

use std::path::Path;

use extype::reflect::{Content, Entry, Value};
use extype::{DynTensor, Error, ErrorKind, Field, Result, TypeSpec};

pub(crate) use self::header::MAGIC;
pub(crate) use self::read::Arrays;
use super::arrays::naming;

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
    write::save(path.as_ref(), |writer| {
        value::write(Value::checked(value)?, None, writer)
    })
}

/// Like [`save`], for tensors that are not all in memory. `entries` are those of a
/// [`Checkpoint`](extype::Checkpoint), or named [`TensorSpec`](extype::TensorSpec)s.
///
/// `read` gives the tensor at each position of that list in turn, and each is dropped before the next.
///
/// # Errors
///
/// As for [`save`]. Also the error of `read`, an entry that is no tensor or scalar, and a tensor that is not
/// as listed. The list is checked before anything is read.
pub fn save_entries(
    entries: &[impl Clone + Into<Entry>],
    mut read: impl FnMut(usize) -> Result<DynTensor>,
    path: impl AsRef<Path>,
) -> Result<()> {
    let entries: Vec<Entry> = entries.iter().cloned().map(Into::into).collect();
    let mut fetch = |position, content: &Content| match content {
        Content::Tensor(spec) => {
            read(position).and_then(|tensor| spec.check(&tensor).map(|_| tensor))
        }
        Content::Scalar(value) => Ok(value.clone()),
        other => Err(no_array(other)),
    };
    write::save(path.as_ref(), |writer| {
        entries
            .iter()
            .try_for_each(|entry| check(&entry.content).map_err(naming("tensor", &entry.key)))?;
        for (position, Entry { key, content, .. }) in entries.iter().enumerate() {
            let written = fetch(position, content).and_then(|tensor| writer.add(key, &tensor));
            written.map_err(naming("tensor", key))?;
        }
        Ok(())
    })
}

fn check(content: &Content) -> Result<()> {
    match content {
        Content::Tensor(spec) => spec
            .dtype()
            .into_iter()
            .try_for_each(|dtype| header::code_of(dtype).map(drop)),
        Content::Scalar(_) => Ok(()),
        other => Err(no_array(other)),
    }
}

fn no_array(content: &Content) -> Error {
    let found = match content {
        Content::Packed { dtype, .. } => dtype,
        Content::Unreadable(what) => what.as_str(),
        _ => "nothing",
    };
    Error::new(
        ErrorKind::Unsupported,
        format_args!("expected a tensor of a dtype that NumPy has, found {found}"),
    )
}
