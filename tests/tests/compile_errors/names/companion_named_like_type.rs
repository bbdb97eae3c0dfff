use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(spec = Image)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
