//! Checkpoints of any format.
//!
//! Imports go one way. `safetensors`, `npz`, `torch` and `gguf` each know one format. `format` tells them
//! apart, `files` joins shards, and `open`, `loader` and `public` are what users call.

#[cfg(any(feature = "npz", feature = "torch"))]
mod arrays;
mod files;
mod folder;
mod format;
#[cfg(feature = "gguf-headers")]
mod gguf;
mod loader;
#[cfg(feature = "npz")]
mod npz;
mod open;
pub(crate) mod public;
mod safetensors;
#[cfg(feature = "torch")]
mod torch;

pub use self::open::Checkpoint;
