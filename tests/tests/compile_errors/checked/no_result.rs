use extype::Tensor;

#[extype::checked]
fn count(#[extype(shape = [n])] ids: &Tensor<i64>) -> usize {
    n
}

fn main() {}
