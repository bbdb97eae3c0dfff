use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(constructor = into_fields)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {}
