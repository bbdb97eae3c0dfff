use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
enum Ids {
    Small(#[extype(values = 0..256)] Tensor<i64>),
}

fn main() {}
