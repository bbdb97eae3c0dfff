use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = batch, custom_batch)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
}

impl extype::CustomBatch for Tokens {
    fn stack(items: &[&Self]) -> extype::Result<Self> {
        Ok(items[0].clone())
    }
    fn len(_: &Self) -> extype::Result<usize> {
        Ok(1)
    }
    fn index(batch: &Self, _: usize) -> extype::Result<Self> {
        Ok(batch.clone())
    }
}

fn main() {}
