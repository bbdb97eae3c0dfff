use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dtype = float)]
    pixels: Tensor<f32>,
}

fn main() {}
