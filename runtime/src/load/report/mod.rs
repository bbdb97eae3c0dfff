//! After the match: all that does not fit, as one short error with the options that would settle
//! it.

mod advice;
mod hints;
mod message;
mod moved;
mod verdict;

pub use hints::near_miss;
pub(super) use hints::{quoted, wider_pattern};
pub(crate) use verdict::MatchPurpose;
pub(super) use verdict::conclude;
