use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dtype = double)]
    pixels: Tensor<f32>,
}

fn main() {}
