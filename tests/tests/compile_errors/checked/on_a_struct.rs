use extype::Tensor;

#[extype::checked]
struct Tokens(Tensor<i64>);

fn main() {}
