use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [n, n / 0])]
    pixels: Tensor<f32>,
}

fn main() {}
