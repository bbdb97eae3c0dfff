//! Functions over whole values. Each result has passed its type's checks.

mod flatten;

pub(crate) use flatten::build_from_spec;
pub use flatten::{flatten, unflatten};
