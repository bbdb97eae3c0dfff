use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[extype::checked]
fn pass(#[extype(dims(time))] _inner: &Inner) -> extype::Result<()> {
    Ok(())
}

fn main() {}
