use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [n, n +])]
    pixels: Tensor<f32>,
}

fn main() {}
