use extype::{DType, DynTensor, ErrorKind, F8E4M3, F8E5M2, Field, Tensor, bf16, f16, json};
use extype_tests::strategies::seeded;
use proptest::prelude::*;

use crate::types::{Everything, Expr};
use extype_tests::random::{bits, random};

#[track_caller]
fn assert_round_trip<T: Field>(value: &T) {
    let back: T = json::from_str(&json::to_string(value).unwrap()).unwrap();
    assert!(bits(&back) == bits(value));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn every_kind_of_field_survives_json(seed: u64) {
        let value: Everything = random(seed);
        let text = json::to_string(&value).unwrap();
        prop_assert_eq!(bits(&json::from_str::<Everything>(&text).unwrap()), bits(&value));
        prop_assert_eq!(serde_json::to_string(&value).unwrap(), text);
    }

    #[test]
    fn every_kind_of_field_survives_a_binary_format(seed: u64) {
        let value: Everything = random(seed);
        let bytes = postcard::to_allocvec(&value).unwrap();
        prop_assert_eq!(bits(&postcard::from_bytes::<Everything>(&bytes).unwrap()), bits(&value));
    }

    /// Sorted keys put `data` before `dtype`.
    #[test]
    fn the_order_of_keys_is_free(seed: u64) {
        let value: Vec<DynTensor> = random(seed);
        let sorted: serde_json::Value = serde_json::from_str(&json::to_string(&value).unwrap()).unwrap();
        prop_assert_eq!(bits(&json::from_str::<Vec<DynTensor>>(&sorted.to_string()).unwrap()), bits(&value));
    }
}

#[test]
fn every_narrow_float_survives() {
    assert_round_trip(&Tensor::from_iter((0..=u16::MAX).map(f16::from_bits)));
    assert_round_trip(&Tensor::from_iter((0..=u16::MAX).map(bf16::from_bits)));
    assert_round_trip(&Tensor::from_iter((0..=u8::MAX).map(F8E4M3::from_bits)));
    assert_round_trip(&Tensor::from_iter((0..=u8::MAX).map(F8E5M2::from_bits)));
}

#[test]
fn an_f32_is_rounded_once() {
    let tie = 7.038531e-26f32;
    assert_ne!("7.038531e-26".parse::<f64>().unwrap() as f32, tie);
    assert_round_trip(&(
        Tensor::from([tie, -tie, f32::MAX, f32::MIN_POSITIVE, 1e-45]),
        tie,
    ));
    let read: Tensor<f32> = json::from_str("[16777217, 16777219.0, 1152921573326323713]").unwrap();
    assert_eq!(
        read.as_slice(),
        [16777216.0, 16777220.0, 1152921642045800448.0]
    );
}

#[test]
fn a_foreign_leaf_and_a_huge_empty_tensor_survive() {
    assert_round_trip(&ndarray::array![[1i16, 2], [3, 4]].reversed_axes());
    assert_round_trip(&ndarray::Array2::<f32>::zeros([0, 3]));
    assert_round_trip(&Tensor::<f32>::zeros([1 << 40, 0]).unwrap());
    assert_round_trip(&DynTensor::zeros(DType::String, [1 << 40, 0]).unwrap());
    assert_round_trip(&Tensor::<extype::Complex<f32>>::zeros([1; 64]).unwrap());
}

#[test]
fn what_is_written_is_never_too_deep_to_read() {
    let wraps: [fn(Expr) -> Expr; 3] = [
        |inner| Expr::Not(inner.into()),
        |inner| Expr::Both(inner.into(), Expr::Nothing.into()),
        |inner| Expr::Call {
            function: "f".into(),
            arguments: vec![inner],
        },
    ];
    for wrap in wraps {
        for dims in [&[][..], &[1; 9], &[0, 2]] {
            let mut value = Expr::Constant(Tensor::zeros(dims).unwrap());
            let mut depth = 0;
            while json::to_string(&value).is_ok() {
                assert_round_trip(&value);
                value = wrap(value);
                depth += 1;
            }
            assert_eq!(
                json::to_string(&value).unwrap_err().kind(),
                ErrorKind::Limit
            );
            assert!(depth >= 40, "{depth}");
        }
    }
}
