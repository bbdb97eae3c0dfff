//! Dense, ragged and sparse tensors.

pub mod arrays;
pub mod bytes;
mod elements;
pub mod read;
pub mod write;
