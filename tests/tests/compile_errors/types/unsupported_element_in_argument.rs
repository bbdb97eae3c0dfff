use extype::{Result, Tensor, checked};

#[checked]
fn embed(#[extype(shape = [seq])] _ids: &Tensor<usize>) -> Result<()> {
    Ok(())
}

fn main() {}
