use extype::{ExtensionType, Result, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[extype::checked(shape = [])]
fn overlap(first: &Mask, second: &Mask) -> Result<Tensor<bool>> {
    Ok(Tensor::scalar(first == second))
}

fn main() {}
