use extype::{ExtensionType, Result, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[extype::checked]
fn attend(#[extype(shape = [batch, _])] query: &Tensor<f32>, mask: Option<&Mask>) -> Result<bool> {
    Ok(query.is_empty() && mask.is_some())
}

fn main() {}
