use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pixels: Tensor<f32>,
    label: String,
}

impl Drop for Image {
    fn drop(&mut self) {}
}

fn main() {}
