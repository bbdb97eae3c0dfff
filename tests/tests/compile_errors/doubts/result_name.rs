use extype::{Result, Tensor};

#[extype::checked(shape = [bacth])]
fn copy(#[extype(shape = [batch])] x: &Tensor<f32>) -> Result<Tensor<f32>> {
    Ok(x.clone())
}

fn main() {}
