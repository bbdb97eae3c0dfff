//! GGUF, the format of llama.cpp.

mod header;
mod read;
mod values;

pub(super) use self::header::{GgufPart, MAGIC};
pub(super) use self::read::GgufFile;
