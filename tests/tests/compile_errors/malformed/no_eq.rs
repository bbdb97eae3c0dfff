use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(no_eq = true)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
