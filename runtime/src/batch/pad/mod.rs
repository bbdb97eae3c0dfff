//! Batches of items whose shapes differ, and the way back.

mod column;
mod fills;
#[cfg(feature = "testing")]
mod for_testing;
mod group_key;
mod join;
mod padder;
mod padding;
mod rules;
mod unpad;

#[cfg(feature = "arrow")]
pub(crate) use column::ItemColumn;
#[cfg(feature = "testing")]
pub(crate) use for_testing::own_part;
pub use group_key::GroupKey;
pub use padder::{Padder, pad_stack};

pub use padding::Padding;

pub use unpad::{unpad, unpad_along};
