//! Batches of items whose shapes differ, and the way back.

mod fills;
mod group_key;
mod join;
mod padder;
mod padding;
mod rules;
mod unpad;

pub use group_key::GroupKey;
pub use padder::{Padder, pad_stack};

pub use padding::Padding;

pub use unpad::{unpad, unpad_along};
