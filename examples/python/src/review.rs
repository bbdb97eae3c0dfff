//! The declaration that Python trains on, and that Rust serves.

use extype::{ExtensionType, Pad, Padder, Tensor};

pub const WORDS: usize = 1000;

/// One review or a batch of them. Word 0 is padding.
#[derive(Clone, Debug, ExtensionType)]
pub struct Review {
    #[extype(shape = [batch @ .., seq @ 1..=256], values = 1..{WORDS}, pad = 0)]
    words: Tensor<i64>,
    #[extype(shape = [batch @ ..], values = 0..=1)]
    label: Tensor<i64>,
}

pub fn padder() -> Padder {
    Padder::new().pad("seq", Pad::right())
}
