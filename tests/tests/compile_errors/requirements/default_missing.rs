use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Linear(#[extype(shape = [output, input])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(default)]
    layer: Linear,
}

fn main() {}
