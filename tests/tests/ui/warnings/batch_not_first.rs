#![deny(deprecated)]

use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [time, batch @ ..])]
    ids: Tensor<i64>,
}

fn main() {}
