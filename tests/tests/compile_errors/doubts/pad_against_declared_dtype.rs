use extype::{DynTensor, ExtensionType};

const MASKED: f32 = -1e9;

#[derive(Clone, ExtensionType)]
struct Scores {
    #[extype(dtype = f16, pad = MASKED)]
    logits: DynTensor,
}

fn main() {}
