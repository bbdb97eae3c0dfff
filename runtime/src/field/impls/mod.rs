//! The types that are fields without a derive.

mod containers;
mod leaf;
mod maps;
mod markers;
mod statics;
mod tuples;

pub(crate) use leaf::from_host;
pub use leaf::{Dims, Leaf};
pub use markers::{HasDim, HoldsDType, HoldsTensors, PadValue};
