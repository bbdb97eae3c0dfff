use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(validate = "check")]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
