use extype::Tensor;

#[extype::checked(shape = [n])]
fn twice(#[extype(shape = [n])] ids: &Tensor<i64>) -> extype::Result<(Tensor<i64>, Tensor<i64>)> {
    Ok((ids.clone(), ids.clone()))
}

fn main() {}
