use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
enum Input {
    Image(#[extype(getter = pixels)] Tensor<f32>),
}

fn main() {}
