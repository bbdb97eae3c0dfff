use extype::Tensor;

#[extype::checked(shape = [n])]
fn copy(#[extype(shape = [n])] ids: &Tensor<i64>) -> Result<Tensor<i64>, String> {
    Ok(ids.clone())
}

fn main() {}
