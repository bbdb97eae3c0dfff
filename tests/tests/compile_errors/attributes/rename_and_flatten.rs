use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(rename = "data", flatten)]
    pixels: Tensor<f32>,
}

fn main() {}
