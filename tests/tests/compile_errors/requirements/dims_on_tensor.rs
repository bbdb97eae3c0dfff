use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dims(width))]
    pixels: Tensor<f32>,
}

fn main() {}
