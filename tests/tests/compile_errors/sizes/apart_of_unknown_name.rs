use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(dims(time = _))]
    inner: Inner,
}

fn main() {}
