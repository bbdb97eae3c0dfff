//! PyTorch's `.pt` and `.bin` files, read without running any of their code.
//!
//! Such a file is a pickle and the storages that it names. `pickle` decodes the first into plain
//! data, in which a call is only a record of its function and arguments. `objects` recognises the
//! few calls that make tensors and dicts, and `entries` gives what they hold dotted keys.
//! `storages` finds the bytes, and `read` reads them.

mod code;
mod entries;
mod numpy_scalar;
mod objects;
mod pickle;
mod read;
mod storages;
mod view;

pub(crate) use self::read::TorchFile;
pub(crate) use self::storages::is_legacy;
