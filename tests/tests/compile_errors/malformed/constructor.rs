use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(constructor)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
