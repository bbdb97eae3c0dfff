use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dims(input: hidden))]
    pixels: Tensor<f32>,
}

fn main() {}
