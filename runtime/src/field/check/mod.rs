//! A value against its own declaration, and against a spec.

mod accept;
mod bindings;
mod explain;
mod patterns;
mod shape_names;
mod sizes;

pub(crate) use accept::{Fit, wrong_shape};
pub use bindings::Bindings;
pub(crate) use patterns::check_record;
#[cfg(feature = "ort")]
pub(crate) use shape_names::ShapeNames;
