use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Image(pub(crate) Tensor<f32>);

fn main() {}
