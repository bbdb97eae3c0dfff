use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(values = 0..1)]
    inner: Inner,
}

fn main() {}
