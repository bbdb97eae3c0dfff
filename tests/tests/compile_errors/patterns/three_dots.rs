use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [..., 3])]
    pixels: Tensor<f32>,
    #[extype(shape = [...batch, 3])]
    colour: Tensor<f32>,
}

fn main() {}
