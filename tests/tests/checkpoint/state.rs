//! The type of the fixture `v1-state.safetensors`. The fuzz targets load that file too.

use std::collections::BTreeMap;

use extype::{DType, DynTensor, ExtensionType, RaggedTensor, SparseTensor, Tensor, TensorShape};

use super::Linear;

#[derive(Clone, Debug, ExtensionType)]
pub enum Schedule {
    Constant,
    Cosine { steps: u32, floor: f64 },
    Table(Tensor<f32>),
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(name = "fixtures.State")]
pub struct State {
    #[extype(rename = "h", dims(input = width))]
    layers: Vec<Linear>,
    #[extype(shape = [batch @ .., 2 * width], dtype = f32)]
    table: DynTensor,
    #[extype(flatten)]
    extras: BTreeMap<String, Tensor<f32>>,
    schedules: BTreeMap<i16, Schedule>,
    words: RaggedTensor<String>,
    counts: SparseTensor<i32>,
    statics: (u128, char, String, bool, DType, f32, ()),
    window: TensorShape,
    nothing: [Option<Vec<Tensor<f32>>>; 2],
    #[extype(opaque, default)]
    cache: std::path::PathBuf,
}
