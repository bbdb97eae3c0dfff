use extype::Tensor;

#[extype::checked(shape = [a, b])]
fn fold(#[extype(shape = [a * b])] ids: &Tensor<i64>) -> extype::Result<Tensor<i64>> {
    ids.reshape([1, ids.len()])
}

fn main() {}
