//! The types that are fields without a derive.

mod argument;
mod containers;
mod dense;
mod handles;
mod leaf;
mod maps;
mod markers;
mod spec_serde;
mod statics;
mod tuples;

pub use argument::Argument;
pub(crate) use dense::{hosts, lend_all};
pub use handles::SpecOf;
pub use leaf::Leaf;
pub(crate) use leaf::from_host;
pub(crate) use markers::typed_leaf_markers;
pub use markers::{
    FloatElement, HasEntries, HasLength, HoldsDType, HoldsNumbers, HoldsTensors, IntElement,
};
pub use markers::{PadValue, classes};
#[cfg(feature = "serde")]
pub use spec_serde::deserialize_spec;
