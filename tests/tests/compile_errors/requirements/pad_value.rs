use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(pad = [0.0])]
    pixels: Tensor<f32>,
}

fn main() {}
