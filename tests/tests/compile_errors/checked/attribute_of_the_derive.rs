use extype::Tensor;

#[extype::checked]
fn count(#[extype(pad = 0)] ids: &Tensor<i64>) -> extype::Result<usize> {
    Ok(ids.len())
}

fn main() {}
