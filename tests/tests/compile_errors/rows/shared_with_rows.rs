use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ ..], shared)]
    lengths: Tensor<i64>,
}

fn main() {}
