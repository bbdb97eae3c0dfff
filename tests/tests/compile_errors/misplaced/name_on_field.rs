use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(name = "data")]
    pixels: Tensor<f32>,
}

fn main() {}
