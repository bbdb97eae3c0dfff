#![deny(warnings)]

use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
pub struct Attention {
    #[extype(shape = [heads, width])]
    keys: Tensor<f32>,
    heads: usize,
}

fn main() {}
