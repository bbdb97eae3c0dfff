//! The vocabulary of every other module: errors, paths, dtypes and static values.

#[cfg(any(feature = "arrow", feature = "safetensors"))]
pub(crate) mod atomic_file;
pub(crate) mod dotted;
pub(crate) mod dtype;
pub(crate) mod error;
pub(crate) mod key;
pub(crate) mod path;
#[cfg(any(feature = "arrow", feature = "testing"))]
pub(crate) mod random;
pub(crate) mod scalar;
pub(crate) mod text;
