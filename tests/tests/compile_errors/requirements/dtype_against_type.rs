use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dtype = i64)]
    pixels: Tensor<f32>,
}

fn main() {}
