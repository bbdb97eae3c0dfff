//! Test data for any type, and a check that a model keeps its rows apart.
//!
//! A declaration says what a valid value is, so a [`Sampler`] can make one. It also says where the rows are, so a
//! [`RowCheck`] can see whether a row's answer changes with its company or its padding.

mod row_check;
mod sampler;

pub use row_check::RowCheck;
pub use sampler::Sampler;
