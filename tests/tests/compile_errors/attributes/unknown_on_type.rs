use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(frozen)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
