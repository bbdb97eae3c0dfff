use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [1..=MOST])]
    ids: Tensor<i64>,
}

fn main() {}
