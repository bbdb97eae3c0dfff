use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch.., 3])]
    ids: Tensor<i64>,
}

fn main() {}
