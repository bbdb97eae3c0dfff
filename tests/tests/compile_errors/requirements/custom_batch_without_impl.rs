use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(custom_batch)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
