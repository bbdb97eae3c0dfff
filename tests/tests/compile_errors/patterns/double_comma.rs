use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [3,, 4])]
    pixels: Tensor<f32>,
}

fn main() {}
