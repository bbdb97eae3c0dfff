use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(crate = "extype")]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
