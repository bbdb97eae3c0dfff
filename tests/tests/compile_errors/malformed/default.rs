use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(default =)]
    pixels: Tensor<f32>,
}

fn main() {}
