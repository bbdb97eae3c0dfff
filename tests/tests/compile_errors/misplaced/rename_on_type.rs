use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rename = "Picture")]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
