use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [3] pad = 1)]
    pixels: Tensor<f32>,
}

fn main() {}
