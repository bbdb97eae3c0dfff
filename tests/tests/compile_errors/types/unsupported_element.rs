use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image {
    pixels: Tensor<char>,
}

fn main() {}
