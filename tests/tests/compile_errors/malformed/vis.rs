use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(vis = crate)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
