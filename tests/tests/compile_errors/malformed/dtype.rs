use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dtype = "f32")]
    pixels: Tensor<f32>,
}

fn main() {}
