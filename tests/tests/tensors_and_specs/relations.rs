//! One spec against another, and against values of other types.

use std::collections::{BTreeMap, HashSet};

use extype::DType::{F32, I32};
use extype::{
    AnySpec, ErrorKind, ExtensionType, Field, RaggedSpec, RaggedTensor, SparseSpec, SparseTensor,
    SpecOf, Tensor, TensorShape, TensorSpec, TypeSpec, shape, spec_of, tree,
};
use serde_json::{Value, json};

use crate::{fails, floats};

type T = Tensor<f32>;

fn any(value: &impl Field) -> AnySpec {
    spec_of(value).erase()
}

fn stored(types: Value, nodes: Value) -> AnySpec {
    serde_json::from_value(json!({"version": 1, "types": types, "nodes": nodes})).unwrap()
}

fn tensor(shape: TensorShape) -> TensorSpec {
    TensorSpec::new(F32, shape)
}

/// Types that all have the stored name `Twin`, or its fields, and differ in one other way.
macro_rules! twins {
    ($(#[$name:meta] $item:item)*) => {$(#[derive(Clone, Debug, ExtensionType)] #[$name] $item)*};
}
twins! {
    #[extype(name = "Twin")] struct Plain { a: T }
    #[extype(name = "Twin")] struct Strict { #[extype(shape = [1])] a: T }
    #[extype(name = "Twin")] struct Renamed { #[extype(rename = "b")] a: T }
    #[extype(name = "Twin")] struct OtherField { b: T }
    #[extype(name = "Other")] struct OtherName { a: T }
    #[extype(name = "Twin")] enum OneVariant { A }
    #[extype(name = "Twin")] enum TwoVariants { A, B }
}

/// `a` and `b` are of different types, so nothing relates them.
#[track_caller]
fn assert_unrelated<A: Field, B: Field>(a: A, b: B) {
    let (ours, theirs) = (any(&a), any(&b));
    for (spec, other) in [(&ours, &theirs), (&theirs, &ours)] {
        assert!(
            !spec.is_compatible_with(other) && !spec.is_subtype_of(other),
            "{spec} {other}"
        );
        assert_eq!(
            spec.merge(other).unwrap_err().kind(),
            ErrorKind::Incompatible
        );
    }
    assert!(!ours.accepts(&b) && !theirs.accepts(&a));
    assert!(ours.downcast::<B>().is_err() && theirs.downcast::<A>().is_err());
}

#[test]
fn specs_of_different_types_are_unrelated() {
    let a = floats(&[1]);
    let (ragged, sparse) = (
        RaggedTensor::<f32>::from(a.clone()),
        SparseTensor::from_dense(&a).unwrap(),
    );
    let plain = Plain { a: a.clone() };
    assert_unrelated(1u8, 1u16);
    assert_unrelated(BTreeMap::<u8, T>::new(), BTreeMap::<u16, T>::new());
    assert_unrelated((a.clone(),), (sparse.clone(),));
    assert_unrelated(ragged, sparse);
    assert_unrelated(plain.clone(), OtherField { b: a.clone() });
    assert_unrelated(plain.clone(), OtherName { a: a.clone() });
    assert_unrelated(OneVariant::A, TwoVariants::A);
    assert!(any(&[floats(&[1])]).downcast::<[T; 2]>().is_err());

    assert!(tree::unflatten::<u16>(&any(&1u8), []).is_err());
    assert!(tree::unflatten::<OtherName>(&any(&plain), [a.into()]).is_err());
    assert!(serde_json::from_value::<SpecOf<u16>>(json!(spec_of(&1u8))).is_err());
}

#[test]
fn a_struct_and_an_enum_of_one_name_are_unrelated() {
    let unit = stored(json!([{"name": "A", "fields": []}]), json!([{"struct": 0}]));
    let variants = json!([{"name": "A", "variants": [{"name": "", "fields": []}]}]);
    assert!(!unit.is_compatible_with(&stored(
        variants,
        json!([{"enum": {"type": 0, "variants": [""]}}])
    )));
}

#[test]
fn one_layout_with_other_attributes_is_related_by_its_rules() {
    let (plain, strict, renamed) = (
        Plain::declared_spec().erase(),
        Strict::declared_spec().erase(),
        Renamed::declared_spec().erase(),
    );
    assert!(strict.is_subtype_of(&plain) && plain.is_subtype_of(&renamed));
    assert!(!plain.is_subtype_of(&strict) && plain.is_compatible_with(&strict));
    let message =
        "no common spec: expected Twin { a }, found Twin { a }, which is declared differently";
    fails(plain.merge(&renamed), ErrorKind::Incompatible, message);
}

#[test]
fn a_back_reference_stands_for_its_own_type_only() {
    let types =
        json!([{"name": "A", "fields": [{"name": "x"}]}, {"name": "B", "fields": [{"name": "x"}]}]);
    let within = |inner: &[Value], size: Value| {
        let nodes = [
            json!({"items": 2}),
            json!({"shape": size}),
            json!({"struct": 0}),
            json!({"struct": 1}),
        ];
        stored(types.clone(), [&nodes, inner].concat().into())
    };
    let (to_a, to_b) = ([json!({"recursive": "A"})], [json!({"recursive": "B"})]);
    let an_a = [json!({"struct": 0}), json!({"items": 0})];
    // Neither shape is within the other, so subtyping cannot settle compatibility.
    let (left, right, both) = (json!([1, null]), json!([null, 1]), json!([null, null]));
    for (ours, theirs, merged) in [
        (&to_a[..], &to_a[..], Some(&to_a)),
        (&an_a, &to_a, Some(&to_a)),
        (&to_b, &to_a, None),
        (&an_a, &to_b, None),
    ] {
        let (spec, other) = (within(ours, left.clone()), within(theirs, right.clone()));
        assert_eq!(
            [
                spec.is_compatible_with(&other),
                other.is_compatible_with(&spec)
            ],
            [merged.is_some(); 2]
        );
        assert_eq!(
            spec.is_subtype_of(&within(theirs, both.clone())),
            merged.is_some()
        );
        assert_eq!(
            spec.merge(&other).ok(),
            merged.map(|merged| within(merged, both.clone()))
        );
    }
}

#[test]
fn a_back_reference_takes_no_value_of_another_type() {
    twins! {
        #[extype(name = "Link")] struct Link { next: Option<Box<Link>> }
        #[extype(name = "Link")] struct Broken { next: Option<Plain> }
    }
    let spec = Link::declared_spec().erase();
    assert!(spec.accepts(&Broken { next: None }));
    assert!(!spec.accepts(&Broken {
        next: Some(Plain { a: floats(&[]) })
    }));
    assert!(spec.downcast::<Broken>().is_err());
}

#[test]
fn a_merge_keeps_what_two_slots_share() {
    let slot = |name| tensor(shape![2]).with_name(name);
    assert_eq!(
        slot("a").merge(&slot("a").with_optional(true)).unwrap(),
        slot("a").with_optional(true)
    );
    assert_eq!(slot("a").merge(&slot("b")).unwrap(), slot(""));
    assert!(!slot("a").is_optional() && !slot("a").is_dynamic());

    let ragged = |rank| RaggedSpec::new(F32, shape![2, _, _], rank);
    assert_eq!(ragged(1).merge(&ragged(2)).unwrap().ragged_rank(), None);
    assert!(ragged(1).most_specific_compatible_type(&ragged(2)).is_err());
    assert!(
        ragged(1)
            .erase()
            .merge(&SparseSpec::new(F32, shape![2, _, _]).erase())
            .is_err()
    );
}

#[test]
fn a_key_that_says_no_more_than_the_others_is_dropped() {
    let open = SpecOf::<BTreeMap<u8, T>>::declared();
    assert_eq!(
        open.merge(&spec_of(&BTreeMap::from([(1, floats(&[2]))])))
            .unwrap(),
        open
    );
}

#[test]
fn widening_a_sequence_of_any_length_looks_at_every_item() {
    type Map = BTreeMap<u8, T>;
    let map = |keys: &[u8], size| {
        spec_of(&Map::from_iter(
            keys.iter().map(|&key| (key, floats(&[size]))),
        ))
    };
    let widened = |element: SpecOf<Map>, item: AnySpec| {
        let (element, item) = (json!(element), json!(item));
        let wrapped = |head, spec: &Value| {
            stored(
                json!([]),
                [&[head], &spec["nodes"].as_array().unwrap()[..]]
                    .concat()
                    .into(),
            )
        };
        let (repeated, one) = (
            wrapped(json!({"repeated": {}}), &element),
            wrapped(json!({"items": 1}), &item),
        );
        repeated
            .most_specific_compatible_type(&one)
            .map(|spec| spec.to_string())
            .ok()
    };
    assert_eq!(
        widened(map(&[1], 2), map(&[1], 2).erase()).unwrap(),
        "[{1: f32[2]}; _]"
    );
    assert_eq!(
        widened(map(&[1], 2), map(&[1], 3).erase()).unwrap(),
        "[{1: f32[_]}; _]"
    );
    assert_eq!(widened(map(&[1], 2), map(&[], 2).erase()), None);
    assert_eq!(
        widened(map(&[], 2), SpecOf::<Map>::declared().erase()).unwrap(),
        "[{_: f32[..]}; _]"
    );
    assert_eq!(widened(map(&[], 2), any(&BTreeMap::<u16, T>::new())), None);

    let pairs = SpecOf::<Vec<Vec<T>>>::any_length(spec_of(&vec![floats(&[1]); 2]));
    assert!(
        pairs
            .most_specific_compatible_type(&spec_of(&vec![vec![floats(&[1])]]))
            .is_err()
    );
    let plains = SpecOf::<Vec<Plain>>::declared().erase();
    assert!(
        plains
            .most_specific_compatible_type(&any(&vec![OtherName { a: floats(&[1]) }]))
            .is_err()
    );
}

#[test]
fn names_on_one_side_are_enough_to_count() {
    let (square, oblong) = (shape![n, n], shape![2, 3]);
    assert!(!oblong.is_compatible_with(&square) && !square.is_compatible_with(&oblong));
    assert!(!oblong.is_subtype_of(&square) && shape![2, 2].is_subtype_of(&square));
    let (square, oblong) = (tensor(shape![n, n, 1, _]), tensor(shape![2, 3, _, 1]));
    assert!(!oblong.is_compatible_with(&square) && !square.is_compatible_with(&oblong));
}

#[test]
fn a_spec_that_nothing_fits_is_still_within_its_supertypes() {
    let nodes = json!([{"tensor": {"dtype": "f32", "shape": [{"name": "n", "size": 1}, {"name": "n", "size": 2}]}}]);
    let (empty, all) = (stored(json!([]), nodes), TensorSpec::any().erase());
    assert!(empty.is_subtype_of(&empty) && empty.is_subtype_of(&all));
    assert!(empty.is_compatible_with(&all) && all.is_compatible_with(&empty));
}

#[test]
fn a_name_in_a_sequence_of_any_length_needs_one_size_throughout() {
    let all = |shape| SpecOf::<Vec<T>>::any_length(tensor(shape));
    assert!(
        all(shape![3]).is_subtype_of(&all(shape![n]))
            && all(shape![m]).is_subtype_of(&all(shape![n]))
    );
    assert!(!all(shape![_]).is_subtype_of(&all(shape![n])));
    assert!(tensor(shape![_]).is_subtype_of(&tensor(shape![n])));

    let pair = |a, b| SpecOf::<(T, T)>::from((tensor(a), tensor(b)));
    let alike = pair(shape![z @ ..], shape![z @ ..]);
    assert!(pair(shape![a @ .., 1], shape![a @ .., 1]).is_subtype_of(&alike));
    assert!(!pair(shape![a @ ..], shape![b @ ..]).is_subtype_of(&alike));
    assert!(!pair(shape![..], shape![..]).is_subtype_of(&alike));
}

#[test]
fn shapes_with_a_rest_join_and_refine() {
    assert_eq!(
        shape![2].concatenate(&shape![.., 3]).unwrap(),
        shape![2, .., 3]
    );
    assert_eq!(
        shape![2, ..].concatenate(&shape![3]).unwrap(),
        shape![2, .., 3]
    );
    assert_eq!(
        shape![2, ..].concatenate(&shape![.., 3]).unwrap(),
        shape![..]
    );
    assert_eq!(shape![2].concatenate(&shape![..]).unwrap(), shape![..]);
    for (a, b, refined) in [
        (shape![2, ..], shape![_, .., 3], shape![2, .., 3]),
        (shape![2, ..], shape![.., 3, 4], shape![2, ..]),
        (shape![.., 3], shape![2, ..], shape![.., 3]),
        (shape![n, _], shape![m, m], shape![n, m]),
        (shape![n, ..], shape![m, m], shape![n, m]),
        (shape![_, ..], shape![m, 2], shape![m, 2]),
        (shape![.., 3], shape![lead @ .., _], shape![lead @ .., 3]),
        (shape![.., 3], shape![all @ ..], shape![.., 3]),
    ] {
        assert_eq!(a.refine(&b).unwrap(), refined, "{a} {b}");
    }
    let longest = |last| TensorShape::new([1; 63].into_iter().chain([last])).unwrap();
    assert_eq!(
        longest(2)
            .most_specific_compatible_shape(&longest(3))
            .rank(),
        Some(64)
    );
}

#[test]
fn specs_are_keys_of_a_set() {
    let specs = [1, 2, 1].map(|size| spec_of(&vec![floats(&[size])]));
    assert_ne!(specs[0], specs[1]);
    assert_eq!(HashSet::from(specs).len(), 2);
}

#[test]
fn an_array_narrows_a_sequence_of_any_length() {
    let rows = SpecOf::<Vec<Tensor<i32>>>::any_length(TensorSpec::new(I32, shape![3])).erase();
    assert_eq!(
        rows.downcast::<[Tensor<i32>; 2]>().unwrap().to_string(),
        "[i32[3], i32[3]]"
    );
}
