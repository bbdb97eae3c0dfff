use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(flatten = true)]
    pixels: Tensor<f32>,
}

fn main() {}
