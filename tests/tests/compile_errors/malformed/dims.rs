use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dims = [a])]
    pixels: Tensor<f32>,
}

fn main() {}
