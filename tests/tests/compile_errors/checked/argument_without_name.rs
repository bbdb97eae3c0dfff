use extype::Tensor;

#[extype::checked]
fn pass(#[extype(shape = [n])] _: &Tensor<i64>) -> extype::Result<()> {
    Ok(())
}

fn main() {}
