use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(len = batch, shape = [batch @ ..])]
    images: Vec<Tensor<u8>>,
}

fn main() {}
