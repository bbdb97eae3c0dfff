//! Functions over whole values. Each result has passed its type's checks.

pub(crate) mod assertion;

pub(crate) mod closeness;
mod convert_leaves;
pub(crate) mod diff;
mod dim_size;
mod elements;
mod flatten;
mod from_spec;
mod leaves;
mod map;
mod map_dyn;
mod ravel;
pub(crate) mod summary;

pub use crate::load::{from_named, to_named};
pub use convert_leaves::convert_leaves;
pub use diff::{allclose, diff};
pub use dim_size::dim_size;
pub use flatten::{flatten, unflatten};
pub(crate) use from_spec::{LeafSupply, build_from_spec};
pub use leaves::{leaves, leaves_with_paths};
pub use map::{map, map_many, try_map, try_zip_map, zip_map};
pub use map_dyn::{convert, leaves_dyn, map_dyn, try_map_dyn};
pub use ravel::{ravel, unravel};
pub use summary::summary;
