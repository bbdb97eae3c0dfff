//! How specs and mismatches read.

use std::collections::BTreeMap;

use extype::ErrorKind::{Incompatible, Shape, Structure};
use extype::{DType, ExtensionType, Tensor, TensorSpec, TypeSpec, shape, spec_of};

use crate::{fails, floats, tokens};

type T = Tensor<f32>;

#[derive(Clone, Debug, ExtensionType)]
enum Side {
    Left(T),
    Right,
}

#[test]
fn debug_is_the_display() {
    let spec = TensorSpec::new(DType::F32, shape![n, 2]);
    let debug = format!(
        "{spec:?} {:?} {:?} {:?}",
        spec.shape(),
        spec.erase(),
        spec_of(&Some(1u8))
    );
    assert_eq!(debug, "f32[n, 2] [n, 2] f32[n, 2] Some(1)");
    assert_eq!(
        format!("{:?}", spec.check(&floats(&[3, 2])).unwrap()),
        r#"{"n": [3]}"#
    );
    assert_eq!(
        format!("{:?}", extype::Leaf::dims(&floats(&[3, 2]))),
        "[3, 2]"
    );
}

#[test]
fn a_tree_indents_each_level_and_keeps_a_lone_field_on_its_line() {
    let spec = spec_of(&(Side::Left(floats(&[1])), vec![1u8]));
    assert_eq!(
        format!("{spec:#}"),
        "(\n    Side::Left(f32[1]),\n    [\n        1,\n    ],\n)"
    );
    assert_eq!(spec.value_type(), "tuple");
}

#[test]
fn a_mismatch_names_the_kinds_of_node() {
    let check = |spec: extype::AnySpec| spec.check(&1u8);
    fails(
        check(spec_of(&(1u8, 2u8)).erase()),
        Structure,
        "expected a tuple of 2, found 1",
    );
    fails(
        check(Side::Right.spec().erase()),
        Structure,
        "expected Side::Right, found 1",
    );
    let map = spec_of(&BTreeMap::<u8, T>::new()).erase();
    fails(
        map.merge(&spec_of(&1u8).erase()),
        Incompatible,
        "no common spec: expected a map with u8 keys, found 1",
    );
}

#[test]
fn a_map_lists_its_missing_and_extra_keys() {
    let map = |keys: &[u8]| BTreeMap::from_iter(keys.iter().map(|&key| (key, ())));
    let spec = spec_of(&map(&[1, 2, 3]))
        .merge(&spec_of(&map(&[0, 1, 2, 3])))
        .unwrap();
    fails(
        spec.check(&map(&[2])),
        Structure,
        "expected the keys 1, 3, found a map without them",
    );
    fails(
        spec.check(&map(&[1, 2, 3, 4])),
        Structure,
        "expected only the keys in the spec, found also 4",
    );
    fails(
        spec.check(&map(&[1, 2, 5])),
        Structure,
        "expected the keys 3, found 5 instead",
    );
}

#[test]
fn only_a_missing_batch_axis_gets_the_advice() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Point(#[extype(shape = [x, y])] T);
    #[derive(Clone, Debug, ExtensionType)]
    struct Points(#[extype(shape = [.., 2])] T);

    let advice = "; to allow a batch axis, start the pattern with `batch @ ..`";
    let message = |found| format!("Point.0: expected rank 2, found shape {found}; declared [x, y]");
    fails(
        Point::new(floats(&[1, 2, 3])),
        Shape,
        &(message("[1, 2, 3]") + advice),
    );
    fails(Point::new(floats(&[1])), Shape, &message("[1]"));
    let error = PointsSpec::new(TensorSpec::new(DType::F32, shape![1, 3])).unwrap_err();
    assert!(error.to_string().ends_with("declared [.., 2]"), "{error}");
}

#[test]
fn arithmetic_keeps_the_brackets_that_it_needs() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Sizes(
        #[extype(shape = [n, (n + 1) * 2, n - (n - 1), (n - 1) - 1, n + (2 * n), n / (2 * n)])] T,
    );

    let error = Sizes::new(floats(&[])).unwrap_err().to_string();
    assert!(
        error.ends_with("[n, (n + 1) * 2, n - (n - 1), n - 1 - 1, n + 2 * n, n / (2 * n)]"),
        "{error}"
    );
}

#[test]
fn a_conflict_says_which_tensor_bound_the_name() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Row(#[extype(shape = [n])] Option<T>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Rows(#[extype(dims(n))] Vec<Row>);

    let rows = [None, Some(2), Some(3)].map(|size| Row(size.map(|size| floats(&[size]))));
    let message = "Rows.0[2]: its `n` is 3, but `n` is 2 (from Rows.0[1]); declared dims(n = n)";
    fails(Rows::new(rows.into()), Shape, message);
    let message = "Tokens.mask: the axes under `..` are [3], but `batch` is [2] (from Tokens.ids); \
                   declared [batch @ .., seq]";
    fails(
        tokens(&[2, 1], "en").with_mask(Tensor::zeros([3, 1]).unwrap()),
        Shape,
        message,
    );
}
