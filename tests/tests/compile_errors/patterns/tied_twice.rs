use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Linear(#[extype(shape = [output, input])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(dims(input = a, input = b))]
    layer: Linear,
}

fn main() {}
