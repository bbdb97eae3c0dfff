use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 0..1)]
    ids: Tensor<String>,
}

fn main() {}
