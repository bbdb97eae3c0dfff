//! The safetensors format, what we store in its metadata, and the index of a checkpoint's shards.

// The safetensors crate is not used: its parser drops duplicate keys and needs the whole file in
// memory.

mod contents;
mod encoding;
mod header;
mod index;
mod json;
mod metadata;
mod read;
mod saver;
mod sharding;
mod stored_spec;
mod write;

pub(super) use self::header::{SIGNATURE, plausible_length};
pub(super) use self::index::{ShardIndex, is_index};
pub(super) use self::metadata::OwnMetadata;
pub(super) use self::read::SafetensorsFile;
pub use self::saver::Saver;
pub(super) use self::stored_spec::{in_stored_spec, no_tensor, without_keys};
use crate::base::error::Error;
use crate::base::text::brief;

#[cfg(target_endian = "big")]
compile_error!("the `safetensors` feature needs a little-endian target");

pub(super) fn in_tensor(key: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("tensor `{}`", brief(key)))
}
