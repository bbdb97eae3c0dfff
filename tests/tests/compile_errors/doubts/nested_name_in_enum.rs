use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[derive(Clone, ExtensionType)]
enum Attention {
    Causal,
    Masked(Mask),
}

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, seq])]
    ids: Tensor<i64>,
    #[extype(dims(batch))]
    attention: Attention,
}

fn main() {}
