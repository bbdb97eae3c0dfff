use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
enum Input {
    Image(#[extype(rename = "pixels")] Tensor<f32>),
}

fn main() {}
