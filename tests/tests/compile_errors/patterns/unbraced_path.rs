use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [u8::MAX])]
    pixels: Tensor<f32>,
}

fn main() {}
