use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch)]
struct Tokens {
    #[extype(shape = [batch])]
    ids: Tensor<i64>,
    #[extype(len = batch + 1)]
    offsets: Vec<usize>,
}

fn main() {}
