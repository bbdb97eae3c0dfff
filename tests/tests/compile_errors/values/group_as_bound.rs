use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ ..], values = 0..batch)]
    ids: Tensor<i64>,
}

fn main() {}
