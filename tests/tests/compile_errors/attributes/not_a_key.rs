use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype("pixels")]
    pixels: Tensor<f32>,
}

fn main() {}
