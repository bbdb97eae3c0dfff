use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 0..vocabulary)]
    ids: Tensor<i64>,
    vocabulary: usize,
}

fn main() {}
