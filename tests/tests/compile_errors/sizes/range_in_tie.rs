use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(dims(seq = 1..=8))]
    inner: Inner,
}

fn main() {}
