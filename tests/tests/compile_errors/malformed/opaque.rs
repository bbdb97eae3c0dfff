use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(opaque(true))]
    pixels: Tensor<f32>,
}

fn main() {}
