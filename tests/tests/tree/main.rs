//! Functions over whole values.

mod diff;
mod map;
mod map_dyn;
mod model;
mod summary;
