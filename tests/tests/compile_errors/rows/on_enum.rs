use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch)]
enum Ids {
    Small(Tensor<i64>),
}

fn main() {}
