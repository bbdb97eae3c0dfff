use extype::Tensor;

#[extype::checked]
fn count(ids: &Tensor<i64>) -> extype::Result<usize> {
    Ok(ids.len())
}

fn main() {}
