use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pixels: std::cell::RefCell<Tensor<f32>>,
}

fn main() {}
