use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, seq])]
    ids: Tensor<i64>,
    mask: Option<Mask>,
}

fn main() {}
