use extype::{ExtensionType, Tensor};

const LEAST: usize = 8;
const MOST: usize = 4;

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(shape = [{LEAST}..={MOST}])]
    ids: Tensor<i64>,
}

fn main() {}
