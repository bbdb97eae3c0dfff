use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(spec = "Signature")]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
