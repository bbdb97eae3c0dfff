use extype::{ExtensionType, Tensor};

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [seq], len = layers, default)]
    ids: Option<Vec<Tensor<usize>>>,
}

fn main() {}
