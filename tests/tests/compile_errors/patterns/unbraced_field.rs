use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [self.width])]
    pixels: Tensor<f32>,
}

fn main() {}
