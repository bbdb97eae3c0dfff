use extype::Tensor;

#[extype::checked((shape = [n]), (), dtype = int)]
fn twice(#[extype(shape = [n])] ids: &Tensor<i64>) -> extype::Result<(Tensor<i64>, usize)> {
    Ok((ids.clone(), n))
}

fn main() {}
