use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(rows = batch, shape = [batch @ ..])]
    ids: Tensor<i64>,
}

fn main() {}
