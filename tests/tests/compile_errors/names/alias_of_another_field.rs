use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(alias = "mask")]
    ids: Tensor<i64>,
    mask: Tensor<bool>,
}

fn main() {}
