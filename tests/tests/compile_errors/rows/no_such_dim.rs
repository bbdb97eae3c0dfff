use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch)]
struct Tokens {
    #[extype(shape = [rows @ .., seq])]
    ids: Tensor<i64>,
}

fn main() {}
