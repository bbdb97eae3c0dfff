//! Seeded property tests, and tensors of every dtype for them.
//!
//! Elements are never NaN, so that a tensor equals itself.

use std::ops::RangeInclusive;

use extype::{DType, DynTensor, Element, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// A run of this many cases with a fixed seed, for `#![proptest_config(seeded(64))]`.
///
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override it, for a longer search.
pub fn seeded(cases: u32) -> ProptestConfig {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    proptest::test_runner::contextualize_config(config)
}

/// Every dtype.
pub fn dtype() -> impl Strategy<Value = DType> + Clone {
    select(DType::ALL)
}

/// Dims of a rank in this range, with sizes from 0 to 3.
pub fn dims(ranks: RangeInclusive<usize>) -> impl Strategy<Value = Vec<usize>> + Clone {
    vec(prop_oneof![1 => Just(0), 9 => 1..=3usize], ranks)
}

/// A tensor of this dtype and these dims.
pub fn dyn_tensor(dtype: DType, dims: &[usize]) -> BoxedStrategy<DynTensor> {
    let (count, dims) = (dims.iter().product::<usize>(), dims.to_vec());
    let Some(size) = dtype.size_in_bytes() else {
        let texts = vec(
            select(&["", "a", "two words", "é", "日本語", "\"\n"][..]).prop_map(String::from),
            count,
        );
        return texts
            .prop_map(move |texts| Tensor::from_vec(texts, &dims).unwrap().into())
            .boxed();
    };
    let mask = match dtype {
        DType::Bool => 1,
        // NaN needs all exponent bits, and in each format one of them is this bit of the top byte.
        _ if dtype.is_float() || matches!(dtype, DType::C64 | DType::C128) => !0x20,
        _ => u8::MAX,
    };
    vec(any::<u8>().prop_map(move |byte| byte & mask), count * size)
        .prop_map(move |bytes| DynTensor::from_bytes(dtype, &dims, &bytes).unwrap())
        .boxed()
}

/// A typed tensor of these dims.
pub fn tensor<T: Element>(dims: &[usize]) -> BoxedStrategy<Tensor<T>> {
    dyn_tensor(T::DTYPE, dims)
        .prop_map(|tensor| tensor.try_into().unwrap())
        .boxed()
}

/// A tensor of any dtype and of a rank in this range.
pub fn any_tensor(ranks: RangeInclusive<usize>) -> BoxedStrategy<DynTensor> {
    (dtype(), dims(ranks))
        .prop_flat_map(|(dtype, dims)| dyn_tensor(dtype, &dims))
        .boxed()
}
