//! A value against its own declaration, and against a spec.

mod accept;
mod arithmetic;
mod bindings;
mod call;
mod dim_size;
mod explain;
mod patterns;
mod shape_names;
mod sizes;
mod spec_rules;
mod subject;
mod values;
mod whole;

pub(crate) use accept::{Fit, wrong_shape};
pub use bindings::Bindings;
pub use call::{Call, FnAttributes};
#[cfg(feature = "ort")]
pub(crate) use dim_size::TiedDim;
pub(crate) use dim_size::find_dim_size;
pub use patterns::StructCheck;
#[cfg(feature = "ort")]
pub(crate) use shape_names::ShapeNames;
pub use subject::{Given, Slice};
pub use values::check_values;
pub(crate) use whole::check_again;
pub use whole::checked;
