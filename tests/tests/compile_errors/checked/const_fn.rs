use extype::Tensor;

#[extype::checked]
const fn pass(#[extype(shape = [n])] _ids: &Tensor<i64>) -> extype::Result<()> {
    Ok(())
}

fn main() {}
