use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(rename = "")]
    pixels: Tensor<f32>,
}

fn main() {}
