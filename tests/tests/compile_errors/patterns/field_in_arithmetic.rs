use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    width: usize,
    #[extype(shape = [2 * width])]
    pixels: Tensor<f32>,
}

fn main() {}
