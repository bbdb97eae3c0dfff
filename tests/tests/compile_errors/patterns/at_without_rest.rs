use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [n @ 3])]
    pixels: Tensor<f32>,
}

fn main() {}
