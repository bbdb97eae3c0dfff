//! The types of these tests, the fixtures and the fuzz target.

#![allow(clippy::type_complexity)]

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::Arc;

use extype::{
    Complex, DType, DynRaggedTensor, DynSparseTensor, DynTensor, ExtensionType, F8E4M3, F8E5M2,
    RaggedTensor, SparseTensor, Tensor, TensorShape, bf16, f16,
};

#[derive(Clone, Debug, ExtensionType)]
#[extype(serde)]
pub struct Tokens {
    #[extype(shape = [rows, seq], rename = "input_ids")]
    ids: Tensor<u8>,
    #[extype(shape = [rows, seq])]
    mask: Option<Tensor<bool>>,
    #[extype(default = 0.5)]
    temperature: f32,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(serde)]
pub enum Expr {
    Nothing,
    Constant(Tensor<f32>),
    Not(Box<Expr>),
    Both(Box<Expr>, Box<Expr>),
    Call {
        #[extype(rename = "fn")]
        function: String,
        arguments: Vec<Expr>,
    },
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Dense {
    signed: (Tensor<i8>, Tensor<i16>, Tensor<i32>, Tensor<i64>),
    unsigned: (Tensor<u8>, Tensor<u16>, Tensor<u32>, Tensor<u64>),
    narrow: (Tensor<f16>, Tensor<bf16>, Tensor<F8E4M3>, Tensor<F8E5M2>),
    floats: (Tensor<f32>, Tensor<f64>),
    complex: (Tensor<Complex<f32>>, Tensor<Complex<f64>>),
    flags: Tensor<bool>,
    words: Tensor<String>,
    any: DynTensor,
    #[extype(dtype = f16, shape = [batch @ .., 2])]
    declared: DynTensor,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Statics(
    (i8, i16, i32, i64, i128, isize),
    (u8, u16, u32, u64, u128, usize),
    (f32, f64, bool, char, String, DType, (), PhantomData<u8>),
);

#[derive(Clone, Debug, ExtensionType)]
pub struct Settings {
    #[extype(shape = [3])]
    origin: Tensor<f32>,
    seed: Option<u64>,
}

/// Every kind of field.
#[derive(Clone, Debug, ExtensionType)]
#[extype(serde, name = "fixtures.Everything")]
pub struct Everything {
    dense: Dense,
    ragged: (RaggedTensor<f32>, DynRaggedTensor),
    sparse: (SparseTensor<i32>, DynSparseTensor),
    statics: Arc<Statics>,
    window: TensorShape,
    options: [Option<Option<Option<()>>>; 4],
    #[extype(default = Some(7))]
    limit: Option<u8>,
    by_name: HashMap<String, Option<Expr>>,
    by_number: (BTreeMap<i128, ()>, BTreeMap<u128, bool>),
    #[extype(flatten)]
    settings: Option<Settings>,
    #[extype(flatten)]
    extras: BTreeMap<String, Vec<u8>>,
    #[extype(opaque, default)]
    cache: std::path::PathBuf,
}
