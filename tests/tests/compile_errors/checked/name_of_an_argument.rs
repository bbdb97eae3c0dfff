use extype::Tensor;

#[extype::checked]
fn count(#[extype(shape = [n])] ids: &Tensor<i64>, n: usize) -> extype::Result<usize> {
    Ok(n)
}

fn main() {}
