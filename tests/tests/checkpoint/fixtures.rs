//! Files of format version 1. They are never written again: each release must open them as they are.

use std::collections::BTreeMap;

use extype::{DType, DynTensor, RaggedTensor, SparseTensor, Tensor, safetensors, shape};

use crate::state::{Schedule, State, StateFields};
use crate::{Linear, linear, one, sample};

pub fn dtypes() -> BTreeMap<String, DynTensor> {
    use DType::*;
    let all =
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128, F8E4M3, F8E5M2, String];
    all.map(|dtype| (dtype.long_name().into(), sample(dtype))).into()
}

pub fn state() -> State {
    let extras = [("", 3.0), ("__metadata__", 4.0), ("h.0.weight", 5.0)];
    let cosine = Schedule::Cosine { steps: 100, floor: 1e-5 };
    StateFields {
        layers: vec![linear(1.0), Linear::new(one(2.0), Some(Tensor::from([0.5]))).unwrap()],
        table: Tensor::from([[6f32, 7.0]]).into(),
        extras: extras.map(|(key, value)| (key.into(), one(value))).into(),
        schedules: [(-1, Schedule::Constant), (2, cosine), (10, Schedule::Table(one(8.0)))].into(),
        words: RaggedTensor::from_row_splits(Tensor::from(["a", "bc"].map(String::from)), [0i64, 0, 2])
            .unwrap(),
        counts: SparseTensor::from_dense(&Tensor::from([[0, 9], [0, 0]])).unwrap(),
        statics: (u128::MAX, 'é', "en".into(), true, DType::BF16, f32::INFINITY, ()),
        window: shape![batch, _, 3],
        nothing: [None, Some(vec![])],
        cache: Default::default(),
    }
    .build()
    .unwrap()
}

const DTYPES: &[u8] = include_bytes!("../../fixtures/checkpoints/v1-dtypes.safetensors");
const STATE: &[u8] = include_bytes!("../../fixtures/checkpoints/v1-state.safetensors");

#[test]
fn version_1_opens() {
    assert_eq!(dtypes(), safetensors::from_bytes(DTYPES).unwrap());
    assert_eq!(state(), safetensors::from_bytes(STATE).unwrap());
}

#[test]
fn version_1_is_what_is_written() {
    assert!(safetensors::to_bytes(&dtypes()).unwrap() == DTYPES);
    assert!(safetensors::to_bytes(&state()).unwrap() == STATE);
}
