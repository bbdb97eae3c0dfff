use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(shape = [3])]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
