use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(custom_batch = true)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
