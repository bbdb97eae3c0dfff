use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(dtype = float)]
    ids: Tensor<i64>,
}

fn main() {}
