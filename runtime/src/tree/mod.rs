//! Functions over whole values. Each result has passed its type's checks.

pub(crate) mod assertion;
mod closeness;
pub(crate) mod diff;
mod elements;
mod flatten;
mod map;
mod map_dyn;
mod mismatch;
pub(crate) mod named;
mod rewrite;
pub(crate) mod summary;

pub use diff::{allclose, diff};
pub(crate) use flatten::build_from_spec;
pub use flatten::{flatten, unflatten};
pub use map::{leaves, map, try_map, try_zip_map, zip_map};
pub use map_dyn::{convert, leaves_dyn, map_dyn, try_map_dyn};
pub use named::{from_named, to_named};
pub use summary::summary;
