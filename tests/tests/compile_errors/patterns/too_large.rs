use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [99999999999999999999])]
    pixels: Tensor<f32>,
}

fn main() {}
