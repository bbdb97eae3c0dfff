//! The walk, open to your own code: for a file format, a logger or a binding to another runtime.
//!
//! | to | use |
//! |---|---|
//! | read a value, a type or a spec | [`Value`], [`Type`] and [`SpecView`] |
//! | build any [`Field`](crate::Field) from its parts | [`Draft`] |
//! | build one from a list of named tensors | [`Binding`], with an [`Entry`] for each key of a file |
//! | read the tensors of a file | [`Input`], and [`write_tensor`] for those that need decoding |
//!
//! Whatever you supply, a value is made only if it passes its type's checks.
//!
//! ```
//! use extype::reflect::{Value, ValueView};
//! use extype::Tensor;
//!
//! fn count_tensors(value: Value<'_>) -> usize {
//!     match value.view() {
//!         ValueView::Leaf(_) => 1,
//!         ValueView::Record { fields: children, .. } | ValueView::Sequence(children) => {
//!             children.into_iter().map(count_tensors).sum()
//!         }
//!         ValueView::Map(entries) => entries.into_iter().map(|(_, value)| count_tensors(value)).sum(),
//!         ValueView::Optional(inner) => inner.map_or(0, count_tensors),
//!         _ => 0,
//!     }
//! }
//!
//! let value = (vec![Tensor::scalar(1.0f32); 2], Some(Tensor::from([true])), 7u8);
//! assert_eq!(count_tensors(Value::of(&value)), 3);
//! ```
//!
//! # Walking a type
//!
//! `Type::of::<T>().view()` says what a type is, with no value at hand, and `SpecView` reads
//! a spec. `Type::fields` lists a record's fields, each as a `Member`, which is its declaration, and a
//! `Type`. A recursive type contains itself, so when you walk a type, stop at a record whose `id` you
//! have seen.
//!
//! A field's name in files is `Member::key`, and a reader should also accept its `Type::aliases`.
//! `Type::fields_at` finds a field by its dotted name. `Member` has the field's attributes as they are
//! written, such as `pattern` and `length`, and `Type` the dtypes and the constant ranges that they
//! allow.
//!
//! # Helpers for a file format
//!
//! | to | use |
//! |---|---|
//! | read many byte ranges into one buffer, as our safetensors reader does | `Input::tensors` |
//! | verify a checksum in the same pass | `Input::tensors_inspected` |
//! | make a tensor whose elements need decoding | `write_tensor` |
//! | compare two stored tensors, as `extype diff` does | `Deviation::between` |
//! | write a file that appears whole or not at all | `AtomicFile` |
//! | take a `TensorShape` apart | `Axis::list` |
//! | make a tensor from bytes, which are checked against the dims first | `DynTensor::from_bytes` |
//! | name the file in an error | `Error::context` |
//! | find the name that was likely meant | `near_miss` |

mod binding;
mod declaration;
mod draft;
mod input;
mod segment;
mod spec;
mod types;
mod value;

pub use binding::Binding;
pub use declaration::{Member, Record, Variant};
pub use draft::Draft;
pub use input::{Input, write_tensor};
#[cfg(feature = "safetensors")]
pub(crate) use input::{blame_the_file, open_file};
pub use segment::Segment;
pub use spec::SpecView;
pub use types::{Type, TypeView};
pub use value::{Value, ValueView};

#[cfg(feature = "safetensors")]
pub use crate::base::atomic_file::AtomicFile;
pub use crate::base::scalar::{Static, StaticType};
pub use crate::load::near_miss;
pub use crate::load::{Content, Entry, entries};
pub use crate::spec::Axis;
pub use crate::tree::closeness::Deviation;
