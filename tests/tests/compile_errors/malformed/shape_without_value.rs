use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape)]
    pixels: Tensor<f32>,
}

fn main() {}
