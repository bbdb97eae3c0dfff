use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pixels: Tensor<f32>,
}

fn main() {
    let bytes: Tensor<u8> = Tensor::from([1, 2]);
    let _ = Image::new(bytes);
}
