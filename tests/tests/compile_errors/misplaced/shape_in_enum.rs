use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
enum Input {
    Image(#[extype(shape = [3])] Tensor<f32>),
}

fn main() {}
