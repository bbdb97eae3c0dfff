use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(rename = data)]
    pixels: Tensor<f32>,
}

fn main() {}
