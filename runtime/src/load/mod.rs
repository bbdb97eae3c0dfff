//! Building a value from dotted keys, such as `layers.0.weight`, and listing a value's keys.
//!
//! Checkpoints of every format, models and `from_named` all go through the steps in `pipeline`:
//!
//! | step | does | in |
//! |---|---|---|
//! | list | turns the file, a template and each setting into one kind of list | `list`, `list_file` |
//! | rename | applies `rename_keys`, `ignore` and `tie` to the file's list | `rename` |
//! | reshape | after `rename_keys`, lists what `split`, `join` and `transpose` will make | `reshape` |
//! | match | walks the type, claims keys, and makes a `Plan`, or one error for all that does not fit | `matching`, `report` |
//! | read | fetches each tensor that the plan names, and casts it | `read`, `recipes`, `cast`, `quantized` |
//! | build | makes the value from the plan, with its type's checks | `plan`, `fill`, `device` |
//!
//! The first four steps see only headers. A file of ours takes the same steps as any other: its
//! stored spec only adds items to the list.

mod cast;
#[cfg(feature = "candle")]
mod device;
mod entry;
mod fill;
mod lazy;
mod list;
mod list_file;
mod loader;
mod matching;
mod named;
mod pipeline;
mod plan;
#[cfg(feature = "gguf")]
mod quantized;
mod read;
mod recipes;
mod rename;
mod report;
mod reshape;
mod short_template;
mod stack_use;
#[cfg(any(feature = "ort", feature = "safetensors"))]
mod survey;

#[cfg(feature = "safetensors")]
pub(crate) use cast::scale_keys;
pub use entry::{Content, Entry};
#[cfg(feature = "safetensors")]
pub(crate) use lazy::LazyTensor;
pub(crate) use list::KeyList;
pub use loader::Loader;
pub use named::{entries, from_named, to_named};
pub(crate) use pipeline::Matched;
#[cfg(feature = "ort")]
pub(crate) use pipeline::{match_inputs, match_outputs};
pub(crate) use plan::{Plan, PlanSupplies, build_plan};
#[cfg(feature = "safetensors")]
pub(crate) use read::Fetch;
pub(crate) use report::MatchPurpose;
pub use report::near_miss;
