use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pixels: std::sync::Arc<std::sync::Mutex<Tensor<f32>>>,
}

fn main() {}
