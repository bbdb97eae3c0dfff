use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 3)]
    ids: Tensor<i64>,
}

fn main() {}
