use extype::{ExtensionType, Tensor};

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, seq], dtype = int, values = 0..100, pad = 0)]
    ids: Tensor<usize>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Request {
    #[extype(dims(batch))]
    tokens: Tokens,
}

fn main() {}
