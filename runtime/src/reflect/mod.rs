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
pub use crate::tree::closeness::Gap;
