use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[derive(Clone, ExtensionType)]
struct Example {
    source: Mask,
    targets: Vec<Mask>,
}

fn main() {}
