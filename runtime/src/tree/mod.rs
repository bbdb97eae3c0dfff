//! Functions over whole values. Each result has passed its type's checks.

mod flatten;
pub(crate) mod named;

pub(crate) use flatten::build_from_spec;
pub use flatten::{flatten, unflatten};
pub use named::{from_named, to_named};
