use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(fields = a::Parts)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
