//! Types that have every kind of field between them.

use std::collections::{BTreeMap, HashMap};

use extype::{
    Complex, DType, DynRaggedTensor, DynSparseTensor, DynTensor, ExtensionType, F8E4M3, F8E5M2,
    RaggedTensor, SparseTensor, Tensor, TensorShape, bf16, f16,
};

#[derive(Clone, Debug, ExtensionType)]
pub struct Tokens {
    #[extype(shape = [batch @ .., seq @ 1..=512], rename = "input_ids", values = 0..1000)]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq], alias = "attention_mask")]
    mask: Tensor<bool>,
    #[extype(shape = [batch @ ..])]
    weight: Tensor<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
#[allow(clippy::type_complexity)]
pub struct Elements {
    flags: Tensor<bool>,
    signed: (Tensor<i8>, Tensor<i16>, Tensor<i32>, Tensor<i64>),
    unsigned: (Tensor<u8>, Tensor<u16>, Tensor<u32>, Tensor<u64>),
    floats: (Tensor<f16>, Tensor<bf16>, Tensor<f32>, Tensor<f64>),
    bytes: (Tensor<F8E4M3>, Tensor<F8E5M2>),
    complex: (Tensor<Complex<f32>>, Tensor<Complex<f64>>),
    #[extype(shape = [_, _])]
    text: Tensor<String>,
    any: DynTensor,
    #[extype(shape = [2 * n, 3], dtype = float)]
    real: DynTensor,
    #[extype(shape = [n, _])]
    foreign: ndarray::Array2<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Statics {
    #[extype(default = 0.5)]
    rate: f32,
    wide: f64,
    int: u8,
    large: (i128, u128),
    flag: bool,
    letter: char,
    from: String,
    dtype: DType,
    shape: TensorShape,
    nothing: (),
    #[extype(opaque, default)]
    hidden: std::time::Duration,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Composites {
    #[extype(shape = [_, _, _, 2])]
    words: RaggedTensor<i32>,
    text: RaggedTensor<String>,
    any: DynRaggedTensor,
    #[extype(shape = [_, 100])]
    topics: SparseTensor<bf16>,
    other: DynSparseTensor,
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Action {
    None,
    Tokens(Tokens),
    Pair(Tensor<u8>, u8),
    Move { to: Tensor<f32>, speed: Option<f64> },
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Wrapper<T>(T);

#[derive(Clone, Debug, ExtensionType)]
pub struct Nested {
    actions: Vec<Action>,
    by_name: HashMap<String, Tensor<f32>>,
    by_number: BTreeMap<i64, Option<u8>>,
    maybe: Option<Option<Option<Tensor<u8>>>>,
    unit: Option<()>,
    wrapped: (Wrapper<u8>, Wrapper<Tensor<f32>>),
    pair: [Tensor<u8>; 2],
    children: Vec<Nested>,
}

/// A row of the loader's benchmark.
#[derive(Clone, Debug, ExtensionType)]
pub struct Sentence {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i32>,
}

impl Tokens {
    /// A value that skipped its checks.
    pub fn torn() -> Self {
        Self {
            ids: Tensor::from([1, 2]),
            mask: Tensor::from([true]),
            weight: Tensor::scalar(1.0),
        }
    }
}
