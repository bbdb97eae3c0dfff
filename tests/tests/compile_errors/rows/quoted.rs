use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = "batch")]
struct Tokens {
    #[extype(shape = [batch @ ..])]
    ids: Tensor<i64>,
}

fn main() {}
