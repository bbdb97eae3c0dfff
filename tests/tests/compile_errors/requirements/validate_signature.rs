use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(validate = is_valid)]
struct Image {
    pixels: Tensor<f32>,
}

fn is_valid(_: &Image) -> bool {
    true
}

fn main() {}
