use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Text {
    #[extype(pad = -1)]
    bytes: Tensor<u8>,
}

fn main() {}
