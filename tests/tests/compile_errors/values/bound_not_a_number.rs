use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 0..{"many"})]
    ids: Tensor<i64>,
}

fn main() {}
