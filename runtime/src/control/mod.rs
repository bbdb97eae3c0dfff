//! Branches and loops over any value. They run eagerly, and hold what passes through them to a spec.
//!
//! An error from a loop names the iteration, counted from 0.

mod branch;
mod loops;
mod scan;

pub use branch::{cond, cond_within, select};
pub use loops::{Loop, while_loop};
pub use scan::{Scan, map_fn, scan};
