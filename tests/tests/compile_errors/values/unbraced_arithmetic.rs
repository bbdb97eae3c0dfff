use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [n], values = 0..n - 1)]
    ids: Tensor<i64>,
}

fn main() {}
