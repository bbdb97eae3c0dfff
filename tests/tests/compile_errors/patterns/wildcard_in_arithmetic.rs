use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [2 * _])]
    pixels: Tensor<f32>,
}

fn main() {}
