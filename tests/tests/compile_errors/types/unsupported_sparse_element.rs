use extype::{ExtensionType, SparseTensor};

#[derive(Clone, Debug, ExtensionType)]
enum Counts {
    Sparse(SparseTensor<usize>),
    Unknown,
}

fn main() {}
