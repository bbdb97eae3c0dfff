//! The types of these tests and the fuzz target.

use std::collections::BTreeMap;

use extype::{DynTensor, ExtensionType, RaggedTensor, Tensor};

/// It takes any inputs.
pub type Tensors = BTreeMap<String, DynTensor>;

#[derive(Clone, Debug, ExtensionType)]
pub struct Tokens {
    #[extype(shape = [batch, seq], rename = "input_ids")]
    ids: Tensor<i64>,
    #[extype(shape = [batch, seq], rename = "attention_mask")]
    mask: Option<Tensor<bool>>,
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Pooling {
    Mean,
    First,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Sampling {
    #[extype(default = 1.0)]
    temperature: f32,
    top_k: Option<u8>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Prompt {
    #[extype(flatten)]
    #[extype(dims(batch = _))]
    tokens: Tokens,
    #[extype(shape = [batch @ .., 2])]
    past: Vec<Tensor<f32>>,
    words: Option<RaggedTensor<String>>,
    #[extype(rename = "max_tokens")]
    limit: u64,
    sampling: Sampling,
    #[extype(default = Pooling::Mean)]
    pooling: Pooling,
    stop: Vec<String>,
    timeout: Option<u32>,
}
