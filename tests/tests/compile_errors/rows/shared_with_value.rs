use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shared = true)]
    ids: Tensor<i64>,
}

fn main() {}
