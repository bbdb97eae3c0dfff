use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
enum Input {
    Image(#[extype(dims(n))] Tensor<f32>),
}

fn main() {}
