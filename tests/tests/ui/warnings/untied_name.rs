#![deny(deprecated)]

use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    inner: Option<Inner>,
}

fn main() {}
