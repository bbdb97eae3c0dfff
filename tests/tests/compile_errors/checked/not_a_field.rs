use extype::Tensor;

#[extype::checked]
fn zeros(#[extype(len = n)] text: &str) -> extype::Result<Tensor<i64>> {
    Tensor::zeros([text.len()])
}

fn main() {}
