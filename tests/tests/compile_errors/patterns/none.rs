use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [None, 3])]
    pixels: Tensor<f32>,
}

fn main() {}
