use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [seq / 2])]
    ids: Tensor<i64>,
}

fn main() {}
