use extype::Tensor;

#[extype::checked]
fn count(#[extype(shape = [batch @ .., 3])] points: &Tensor<f32>) -> extype::Result<usize> {
    Ok(batch * 3)
}

fn main() {}
