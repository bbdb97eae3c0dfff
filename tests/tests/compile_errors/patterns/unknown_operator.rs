use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [n, n % 2])]
    pixels: Tensor<f32>,
}

fn main() {}
