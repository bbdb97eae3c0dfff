use extype::{DynTensor, ExtensionType};

#[derive(Clone, ExtensionType)]
enum Input {
    Image(#[extype(dtype = f32)] DynTensor),
}

fn main() {}
