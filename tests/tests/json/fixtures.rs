//! Stored values. They are never written again: each release must read them as they are.

use std::collections::BTreeMap;

use extype::{
    Complex, DType, DynRaggedTensor, Element, RaggedTensor, SparseTensor, Tensor, json, shape,
};

use crate::types::{Dense, Everything, EverythingFields, Expr, Settings, Statics};
use extype_tests::random::bits;

const JSON: &str = include_str!("../../fixtures/json/everything.json");
const POSTCARD: &[u8] = include_bytes!("../../fixtures/json/everything.postcard");

fn counting<T: Element>() -> Tensor<T> {
    Tensor::from([[0, 1], [2, 3]])
        .as_dyn()
        .cast(T::DTYPE)
        .unwrap()
        .try_into()
        .unwrap()
}

fn dense() -> Dense {
    let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 0.1];
    Dense::new(
        (
            counting(),
            counting(),
            Tensor::zeros([2, 0]).unwrap(),
            [i64::MIN].into(),
        ),
        (
            counting(),
            counting(),
            Tensor::zeros([0]).unwrap(),
            Tensor::scalar(u64::MAX),
        ),
        (counting(), counting(), counting(), counting()),
        (odd.into(), [0.1, 5e-324].into()),
        (Tensor::scalar(Complex::new(1.5, -2.0)), counting()),
        [true, false].into(),
        ["NaN", "é\n"].into(),
        counting::<Complex<f32>>().into(),
        counting::<extype::f16>().into(),
    )
    .unwrap()
}

fn everything() -> Everything {
    let words = RaggedTensor::from_rows([vec!["a".to_string()], vec![]]).unwrap();
    let sparse = |dense| SparseTensor::from_dense(&Tensor::from([[0, dense], [0, 0]])).unwrap();
    let both = Expr::Both(Expr::Nothing.into(), Expr::Constant([1.0].into()).into());
    let call = Expr::Call {
        function: "f".into(),
        arguments: vec![both],
    };
    let statics = Statics::new(
        (-1, -2, -3, i64::MIN, i128::MIN, -4),
        (1, 2, 3, u64::MAX, u128::MAX, 4),
        (
            0.1,
            f64::NEG_INFINITY,
            true,
            'é',
            "en".into(),
            DType::BF16,
            (),
            Default::default(),
        ),
    );
    EverythingFields {
        dense: dense(),
        ragged: (
            RaggedTensor::from_rows([vec![1.0, 2.0], vec![3.0]]).unwrap(),
            DynRaggedTensor::from(words),
        ),
        sparse: (sparse(0), sparse(9).into()),
        statics: statics.unwrap().into(),
        window: shape![batch @ .., _, seq, 3],
        options: [None, Some(None), Some(Some(None)), Some(Some(Some(())))],
        limit: None,
        by_name: [("a.b".into(), Some(call)), ("".into(), None)].into(),
        by_number: (
            BTreeMap::from([(-1, ())]),
            BTreeMap::from([(u128::MAX, true)]),
        ),
        settings: Some(Settings::new([1.0, 2.0, 3.0].into(), Some(7)).unwrap()),
        extras: [("extra".into(), vec![1, 2])].into(),
        cache: Default::default(),
    }
    .build()
    .unwrap()
}

#[test]
fn stored_values_open() {
    assert_eq!(
        bits(&json::from_str::<Everything>(JSON).unwrap()),
        bits(&everything())
    );
    assert_eq!(
        bits(&postcard::from_bytes::<Everything>(POSTCARD).unwrap()),
        bits(&everything())
    );
}

#[test]
fn they_are_what_is_written() {
    assert_eq!(json::to_string(&everything()).unwrap(), JSON.trim_end());
    assert_eq!(postcard::to_allocvec(&everything()).unwrap(), POSTCARD);
}
