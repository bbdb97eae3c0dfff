use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(name = Picture)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
