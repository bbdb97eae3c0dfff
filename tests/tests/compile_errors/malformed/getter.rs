use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(getter = "data")]
    pixels: Tensor<f32>,
}

fn main() {}
