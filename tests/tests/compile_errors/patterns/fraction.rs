use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [1.5])]
    pixels: Tensor<f32>,
}

fn main() {}
