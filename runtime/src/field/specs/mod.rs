//! Typed specs, and the specs of values and of types.

mod declared;
mod exact;
mod handles;
mod infer;
mod spec_serde;
mod type_spec;

pub(crate) use declared::{conform, declared_leaf, declared_spec, rerooted};
pub(crate) use exact::exact_spec;
pub use exact::{infer_spec, spec_of};
pub use handles::{Handle, SpecInput, SpecOf, SpecOutput};
#[cfg(feature = "serde")]
pub use spec_serde::deserialize_spec;
pub use type_spec::{SpecOrValue, TypeSpec};
