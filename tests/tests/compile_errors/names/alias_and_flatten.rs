use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(alias = "old", flatten)]
    ids: Tensor<i64>,
}

fn main() {}
