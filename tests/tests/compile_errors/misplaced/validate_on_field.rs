use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(validate = check)]
    pixels: Tensor<f32>,
}

fn main() {}
