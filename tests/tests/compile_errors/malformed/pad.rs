use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(pad)]
    pixels: Tensor<f32>,
}

fn main() {}
