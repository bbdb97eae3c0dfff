use extype::reflect::{Draft, Static, Value, ValueView};
use extype::{DType, DynTensor, ErrorKind, Tensor, shape};
use extype_tests::strategies::seeded;
use proptest::prelude::*;

use crate::{Layer, Linear, Model, model};

/// A copy of a value as a draft. `lie` may replace each part, children first.
fn draft(value: Value<'_>, lie: &mut dyn FnMut(Draft) -> Draft) -> Draft {
    let honest = match value.view() {
        ValueView::Leaf(_) => Draft::leaf(value.tensors().unwrap()),
        ValueView::Static(_, value) => Draft::value(value).unwrap(),
        ValueView::Shape(shape) => Draft::shape(shape.clone()),
        ValueView::Record { variant, fields } => Draft::record(
            variant.index(),
            fields.into_iter().map(|field| Some(draft(field, lie))),
        ),
        ValueView::Sequence(items) => {
            Draft::sequence(items.into_iter().map(|item| draft(item, lie)))
        }
        ValueView::Map(entries) => Draft::map(
            entries
                .into_iter()
                .map(|(key, value)| (key, draft(value, lie))),
        )
        .unwrap(),
        ValueView::Optional(inner) => Draft::option(inner.map(|inner| draft(inner, lie))),
        other => panic!("{other:?}"),
    };
    lie(honest)
}

fn zeros(dtype: DType, dims: &[usize]) -> DynTensor {
    DynTensor::zeros(dtype, dims).unwrap()
}

fn unit() -> Draft {
    Draft::value(Static::Unit).unwrap()
}

#[test]
fn what_is_read_builds_the_same_value() {
    assert_eq!(
        draft(Value::of(&model()), &mut |honest| honest)
            .build::<Model>()
            .unwrap(),
        model()
    );
}

#[test]
fn each_lie_gets_an_error_with_its_place() {
    let weight = |dtype, dims: &[usize]| Some(Draft::leaf([zeros(dtype, dims)]));
    let good = || weight(DType::F32, &[1, 2]);
    let none = || Some(Draft::option(None));
    let wide_bias = Some(Draft::option(weight(DType::F32, &[2])));
    for (draft, message) in [
        (
            Draft::record(0, [good()]),
            "Linear: expected Linear { weight, bias }, found variant 0 with 1 fields",
        ),
        (
            Draft::record(1, [good(), none()]),
            "Linear: expected Linear { weight, bias }, found variant 1 with 2 fields",
        ),
        (
            Draft::record(0, [none(), good()]),
            "Linear.weight: expected a tensor, found an option",
        ),
        (
            Draft::record(0, [None, none()]),
            "Linear.weight: the field is missing and has no default",
        ),
        (
            Draft::record(0, [None, None]),
            "Linear.weight: the field is missing and has no default; also missing: `bias`",
        ),
        (
            Draft::record(0, [Some(Draft::leaf([])), none()]),
            "Linear.weight: expected a tensor, found 0 tensors",
        ),
        (
            Draft::record(0, [weight(DType::F64, &[1, 2]), none()]),
            "Linear.weight: expected dtype f32, found f64",
        ),
        (
            Draft::record(0, [good(), wide_bias]),
            "Linear.bias: axis 0 is 2, but `output` is 1 (from Linear.weight, axis 0); declared [output]",
        ),
    ] {
        assert_eq!(draft.build::<Linear>().unwrap_err().to_string(), message);
    }
    let twice = Draft::map([2, 1, 2].map(|key| (Static::Int(key), unit()))).unwrap();
    let error = twice
        .build::<std::collections::HashMap<u8, ()>>()
        .unwrap_err();
    assert_eq!(error.to_string(), "expected each key once, found 2 twice");
    assert_eq!(
        Draft::sequence([unit()])
            .build::<[(); 2]>()
            .unwrap_err()
            .kind(),
        ErrorKind::Structure
    );
    assert!(Draft::map([(Static::Bool(true), unit())]).is_err());
    assert!(Draft::value(Static::Opaque { is_default: false }).is_err());
}

#[test]
fn a_draft_nests_at_most_128_levels() {
    let nest = |inner| Draft::record(2, [Some(Draft::sequence([inner]))]);
    let deep = |levels| {
        (0..levels).fold(Draft::record(2, [Some(Draft::sequence([]))]), |inner, _| {
            nest(inner)
        })
    };
    assert!(deep(63).build::<Layer>().is_ok());
    assert_eq!(
        deep(64).build::<Layer>().unwrap_err().kind(),
        ErrorKind::Limit
    );
    // Nor does it overflow the stack when it is dropped.
    assert_eq!(
        deep(200_000).build::<Layer>().unwrap_err().kind(),
        ErrorKind::Limit
    );
}

fn lie(kind: usize, honest: Draft) -> Draft {
    match kind {
        0 => Draft::leaf([]),
        1 => Draft::leaf([zeros(DType::F32, &[7, 7, 7])]),
        2 => Draft::leaf([zeros(DType::U8, &[1]), Tensor::from([0i64, 5]).into()]),
        3 => Draft::value(Static::Str("text")).unwrap(),
        4 => Draft::record(usize::MAX, [Some(honest)]),
        5 => Draft::record(0, []),
        6 => Draft::sequence([honest, Draft::shape(shape![1])]),
        7 => Draft::map([(Static::Int(300), honest)]).unwrap(),
        _ => Draft::option(Some(Draft::option(Some(honest)))),
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn one_lie_anywhere_is_an_error(place: prop::sample::Index, kind in 0..9usize) {
        let mut parts = 0;
        draft(Value::of(&model()), &mut |honest| {
            parts += 1;
            honest
        });
        let mut before = 0..;
        let lied = draft(Value::of(&model()), &mut |honest| {
            if before.next() == Some(place.index(parts)) { lie(kind, honest) } else { honest }
        });
        prop_assert!(lied.build::<Model>().is_err());
    }
}
