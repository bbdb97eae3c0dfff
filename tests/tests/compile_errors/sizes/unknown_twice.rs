use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [side * side])]
    ids: Tensor<i64>,
}

fn main() {}
