//! The types that are fields without a derive.

mod argument;
mod containers;
mod leaf;
mod maps;
mod markers;
mod statics;
mod tuples;

pub use argument::Argument;
pub(crate) use leaf::from_host;
pub use leaf::{Dims, Leaf};
pub(crate) use markers::typed_leaf_markers;
pub use markers::{
    FloatElement, HasEntries, HasLength, HoldsDType, HoldsNumbers, HoldsTensors, IntElement,
};
pub use markers::{PadValue, classes};
