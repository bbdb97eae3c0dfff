//! Branches and loops over any value. They run eagerly, and hold what passes through them to a spec.
//!
//! An error from a loop names the iteration, counted from 0. [`Loop`](crate::Loop) and
//! [`Scan`](crate::Scan) have the options.

mod branch;
pub(crate) mod loops;
pub(crate) mod scan;

pub use branch::{cond, cond_within, select};
pub use loops::while_loop;
pub use scan::{map_fn, scan};
