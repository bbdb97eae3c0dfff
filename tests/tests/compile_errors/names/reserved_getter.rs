use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(getter = check)]
    pixels: Tensor<f32>,
}

fn main() {}
