//! The specs of values and of types, without their Rust types.

mod declared;
mod exact;
mod handle;
mod infer;

pub(crate) use declared::{conform, declared_leaf, declared_spec, rerooted};
pub(crate) use exact::exact_spec;
pub use handle::{Handle, SpecInput, SpecOutput};
pub(crate) use infer::merge_all;
