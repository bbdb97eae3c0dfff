use extype::Tensor;

#[extype::checked]
fn zeros(#[extype(shape = [n])] count: usize) -> extype::Result<Tensor<i64>> {
    Tensor::zeros([count])
}

fn main() {}
