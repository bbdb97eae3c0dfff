use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 1.0..-1.0)]
    ids: Tensor<i64>,
}

fn main() {}
