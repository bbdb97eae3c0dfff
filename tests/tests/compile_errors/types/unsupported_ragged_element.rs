use extype::{ExtensionType, RaggedTensor};

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, _], values = 0..100)]
    ids: RaggedTensor<usize>,
}

fn main() {}
