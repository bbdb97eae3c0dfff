use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(bound = "T Field")]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
