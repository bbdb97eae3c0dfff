use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pub pixels: Tensor<f32>,
}

fn main() {}
