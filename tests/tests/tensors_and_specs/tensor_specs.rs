use extype::DType::{F32, I64};
use extype::{DYNAMIC_DIM, ErrorKind, TensorShape, TensorSpec, TypeSpec, shape};

use crate::{fails, floats};

fn spec(shape: TensorShape) -> TensorSpec {
    TensorSpec::new(F32, shape)
}

#[test]
fn builders_and_getters() {
    let default = TensorSpec::default();
    assert_eq!(
        (
            default.dtype(),
            default.dims(),
            default.name(),
            default.is_dynamic()
        ),
        (Some(F32), None, "", true)
    );
    let slot = TensorSpec::from_dims(F32, &[DYNAMIC_DIM, 3])
        .unwrap()
        .with_dim_names(&["batch", ""])
        .unwrap();
    let slot = slot.with_dtype(I64).with_name("ids").with_optional(true);
    assert_eq!(slot.to_string(), r#"i64[batch, 3] named "ids" (optional)"#);
    assert_eq!(
        (slot.dims(), slot.dim_names(), slot.is_optional()),
        (Some(vec![-1, 3]), vec!["batch", ""], true)
    );
    assert_eq!(
        [0, 1, 2].map(|axis| slot.dim_name(axis)),
        [Some("batch"), None, None]
    );
}

#[test]
fn bad_dims_and_names_are_errors() {
    fails(
        TensorSpec::from_dims(F32, &[3, -2]),
        ErrorKind::Invalid,
        "expected a size or -1 on axis 1, found -2",
    );
    let too_few = spec(shape![2, 3]).with_dim_names(&["n"]);
    fails(
        too_few,
        ErrorKind::Shape,
        "expected one dim name for each axis of [2, 3], found 1",
    );
    assert_eq!(
        spec(shape![2, 3])
            .with_dim_names(&["n", "n"])
            .unwrap_err()
            .kind(),
        ErrorKind::Shape
    );
}

#[test]
fn imported_names_are_never_parsed() {
    let spec = spec(shape![_, _])
        .with_dim_names(&["past", "past + 1"])
        .unwrap();
    assert_eq!(
        spec.check(&floats(&[2, 7])).unwrap().get("past + 1"),
        Some(7)
    );
}

#[test]
fn merge_from_widens_a_slot() {
    for (ours, theirs, widened) in [
        (shape![2, 3], shape![2, 3], shape![2, 3]),
        (shape![_, 3, 4], shape![2, _, 5], shape![_, _, _]),
        (shape![2], shape![2, 3], shape![_, _]),
        (shape![2, 3], shape![], shape![_, _]),
        (shape![a, b, _, d], shape![a, _, c, e], shape![a, b, c, _]),
        (shape![2], shape![..], shape![..]),
    ] {
        let mut slot = spec(ours);
        slot.merge_from(&spec(theirs)).unwrap();
        assert_eq!(slot.shape(), &widened);
    }
}

#[test]
fn merge_from_keeps_the_slots_identity() {
    let mut slot = spec(shape![2]);
    slot.merge_from(&spec(shape![2]).with_name("x").with_optional(true))
        .unwrap();
    slot.merge_from(&spec(shape![2]).with_name("y")).unwrap();
    fails(
        slot.merge_from(&TensorSpec::new(I64, shape![3])),
        ErrorKind::DType,
        "expected dtype f32, found i64",
    );
    assert_eq!(slot, spec(shape![2]).with_name("x"));
}

#[test]
fn merge_keeps_a_name_only_where_both_have_it() {
    assert_eq!(
        spec(shape![n, n, m]).merge(&spec(shape![n, _, k])).unwrap(),
        spec(shape![n, _, _])
    );
    assert_eq!(
        spec(shape![2]).merge(&spec(shape![2, 3])).unwrap(),
        spec(shape![..])
    );
}

#[test]
fn refine_narrows() {
    assert_eq!(
        shape![n, n].refine(&shape![2, _]).unwrap().dims(),
        Some(vec![Some(2), Some(2)])
    );
    fails(
        shape![2].refine(&shape![3]),
        ErrorKind::Shape,
        "expected a shape compatible with [2], found [3]",
    );
}
