//! ONNX Runtime sessions from one extension type to another.
//!
//! A [`TypedSession`] matches the dotted paths of two types to a model's inputs and outputs, and checks
//! them when it is made. Each run then holds the tensors to the model's dtypes, sizes and dim names.
//! A [`Signature`] lists what a model takes and gives, and a [`Binder`] relaxes what it declares wrongly.
//!
//! You make the session with the `ort` crate, whose features choose how ONNX Runtime is linked. The
//! library must be version 1.24 or later.
//!
//! # How fields bind
//!
//! | in the type | as an input | as an output |
//! |---|---|---|
//! | `Option` | `None` leaves an optional input out | `None` where an optional output has no value |
//! | `Vec`, array, map | `past.0` is item 0 of `past`, and `past.a` its entry `a`; `BTreeMap<String, DynTensor>` fits any model's tensors | the same |
//! | a static, such as a `usize` | not sent; an error if an input has its name | needs a `default`; an error if an output has its name |
//! | an enum | the value's variant; one variant must cover the required inputs | the one variant that the names fit |
//! | no field for a name of the model | an error, unless the input is optional | the output is not fetched |
//!
//! An input is optional if it has ONNX's optional type or a default value in the model.
//!
//! # What is checked
//!
//! | when | what |
//! |---|---|
//! | binding | names; dtypes; ranks; the model's fixed sizes against each `shape`, range and `dims`; its number of items against `len`; the order of axes |
//! | each run, before the model | required inputs; dtypes, ranks and fixed sizes; one size for each dim name |
//! | each run, after it | the same for the outputs, with the inputs' sizes; then the output type's own checks, and the rows and tied dims |
//!
//! A model names the axes whose size is free, and two axes of one name must have one size in a run.
//! These names are only labels: `past + seq` is one name, and is not computed. Exporters write `?`,
//! `None` or `-1` for any free size, so axes with those names need not agree, and relaxing them changes
//! nothing.
//!
//! A name that both the model and a type have, in capitals or not, must be on the same axis. If all
//! tensors that have a tied name are absent on one side, that run is not compared.
//!
//! No field can bind a dtype that extype lacks, such as 4-bit integers. A model with such an
//! output, or such an optional input, still runs as long as no field names it.
//!
//! # Tensors without elements
//!
//! A merged decoder, such as Optimum's Whisper, takes an empty cache in its first step. In later steps
//! it gives an empty placeholder for the encoder's part of the cache. So an output without elements need
//! not meet the model's dim names, and an input without elements is held to the other inputs alone. Your
//! types' own checks always hold: write `_` for the sizes of a placeholder, as `extype generate` does.
//!
//! # Sequences and maps
//!
//! An output that is a sequence binds to a `Vec`, and one that is a map to a map. scikit-learn's
//! classifiers give their probabilities as a sequence with one map for each row. That is a
//! `Vec<BTreeMap<String, Tensor<f32>>>` from class labels to scalars, or the same with `i64` labels.
//!
//! The items are copied, and matched to the type by name on each run. For large batches, export with
//! skl2onnx's option `zipmap=False`, which gives one tensor. The number and the shapes of the items are
//! known only after a run, when the type's own `len` and `shape` check them. An input cannot be a
//! sequence or a map.

mod binder;
mod container;
mod ffi;
mod labels;
mod relaxed;
mod session;
mod signature;
mod sizes;
mod value;

pub use binder::Binder;
pub use session::TypedSession;
pub use signature::Signature;
