use extype::{Element, ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Linear<T: Element>(#[extype(shape = [output, input])] Tensor<T>);

#[derive(Clone, ExtensionType)]
struct Model<T: Element>(#[extype(dims(inputs = hidden))] Linear<T>);

fn main() {
    let _ = Model::<f32>::declared_spec();
}
