use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(no_eq)]
#[extype(no_eq)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
