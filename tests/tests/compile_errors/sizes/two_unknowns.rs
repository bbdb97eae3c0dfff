use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [heads * size])]
    ids: Tensor<i64>,
}

fn main() {}
