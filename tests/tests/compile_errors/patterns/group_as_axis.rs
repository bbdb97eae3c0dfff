use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [batch @ .., batch])]
    pixels: Tensor<f32>,
}

fn main() {}
