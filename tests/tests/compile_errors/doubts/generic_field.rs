use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Mask {
    #[extype(shape = [batch, seq])]
    bits: Tensor<bool>,
}

#[derive(Clone, ExtensionType)]
struct Tokens<T> {
    #[extype(shape = [batch, seq])]
    ids: Tensor<i64>,
    extra: T,
}

fn main() {
    let mask = Mask::new([[true]].into()).unwrap();
    let _ = Tokens::new([[1]].into(), mask);
}
