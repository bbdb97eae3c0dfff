use extype::Tensor;

#[extype::checked]
fn count(#[extype(shape = [n])] ids: Option<&Tensor<i64>>) -> extype::Result<usize> {
    Ok(n)
}

fn main() {}
