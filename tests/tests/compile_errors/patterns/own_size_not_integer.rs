use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    scale: f32,
    #[extype(shape = [{self.scale}])]
    pixels: Tensor<f32>,
}

fn main() {}
