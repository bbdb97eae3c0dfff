use extype::{
    Complex, DifferenceKind, DynTensor, Field, RaggedTensor, SparseTensor, Tensor, assert_close,
    shape, tree,
};

use crate::model::{Head, ModelFields, Remote, composites, extras, model};

fn lines<T: Field>(a: &T, b: &T) -> Vec<String> {
    tree::diff(a, b)
        .iter()
        .map(|difference| format!("{difference:?}"))
        .collect()
}

#[test]
fn equal_values_have_no_differences() {
    assert_eq!(
        tree::diff(&(model(), composites()), &(model(), composites())),
        []
    );
    assert_eq!(tree::diff(&Tensor::scalar(0.0), &Tensor::scalar(-0.0)), []);
}

#[test]
fn every_difference_is_listed_in_order() {
    let other = ModelFields {
        layers: vec![model().layers()[0].with_bias(None).unwrap()],
        steps: Tensor::from([9]),
        extras: extras(&["0", "a", "c"]),
        head: Head::Tied,
        name: "n".into(),
        input: shape![2],
        window: 0..4,
    };
    assert_eq!(
        lines(&model(), &other.build().unwrap()),
        [
            "layers: a sequence of 2 vs a sequence of 1 (Structure)",
            "layers[0].bias: Some vs None (Structure)",
            "steps: dims [] vs [1] (Shape)",
            r#"extras["0"]: only the second value has this key (Structure)"#,
            r#"extras["a"]: 1 of 1 elements differ, first at []: 5.0 vs 6.0; largest error 1.0 (Elements)"#,
            r#"extras["b"]: only the first value has this key (Structure)"#,
            r#"extras["c"]: only the second value has this key (Structure)"#,
            "head: Head::Own vs Head::Tied (Structure)",
            r#"name: "m" vs "n" (Static)"#,
            "input: the shape [_, 2] vs the shape [2] (Shape)",
            "window: 0..3 vs 0..4 (Static)",
        ]
    );
    let [a, b]: [DynTensor; 2] = [Tensor::from([1]).into(), Tensor::from([1u8, 2]).into()];
    assert_eq!(
        lines(&a, &b),
        ["dtype i32 vs u8 (DType)", "dims [1] vs [2] (Shape)"]
    );
}

#[test]
fn elements_give_the_first_index_and_the_largest_error() {
    let mut elements = vec![0f32; 6000];
    (elements[2001], elements[5999]) = (0.5, -3.0);
    let found = tree::diff(
        &Tensor::zeros([3, 2000]).unwrap(),
        &Tensor::from_vec(elements, [3, 2000]).unwrap(),
    );
    assert_eq!(
        (found.len(), found[0].kind()),
        (1, DifferenceKind::Elements)
    );
    assert_eq!(
        (found[0].first_index(), found[0].largest_error()),
        (Some(&[1, 1][..]), Some(3.0))
    );
}

#[test]
fn the_error_suits_the_dtype() {
    fn error<T: extype::Element>(a: [T; 2], b: [T; 2]) -> Option<f64> {
        tree::diff(&Tensor::<T>::from(a), &Tensor::from(b))[0].largest_error()
    }
    assert_eq!(error([0, u64::MAX], [0, u64::MAX - 1]), Some(1.0));
    assert_eq!(error([i8::MIN, 0], [i8::MAX, 0]), Some(255.0));
    assert_eq!(
        error([Complex::new(3f32, 4.0); 2], [Complex::new(0.0, 0.0); 2]),
        Some(5.0)
    );
    assert_eq!(
        error(["a", "b"].map(String::from), ["a", "c"].map(String::from)),
        None
    );
    assert!(error([f32::NAN, 1.0], [f32::NAN, 9.0]).unwrap().is_nan());
}

#[test]
fn composites_compare_places_before_values() {
    let (ragged, sparse) = composites();
    let other_rows = RaggedTensor::from_rows([vec![7], vec![8, 9]]).unwrap();
    assert_eq!(
        lines(&ragged, &other_rows),
        [
            "row_splits[0]: 1 of 3 elements differ, first at [1]: 2 vs 1; largest error 1.0 (Structure)"
        ]
    );
    assert!(!tree::allclose(&ragged, &other_rows, 100.0, 100.0));
    assert_eq!(
        lines(&ragged, &Tensor::from([[1], [2]]).into()),
        ["dims [2, _] vs [2, 1] (Shape)"]
    );
    assert_eq!(
        lines(&sparse, &sparse.with_values(Tensor::from([4, 7])).unwrap()),
        ["values: 1 of 2 elements differ, first at [1]: 5 vs 7; largest error 2.0 (Elements)"]
    );
    let fewer = SparseTensor::new([[0, 1]], [4], [2, 2]).unwrap();
    assert_eq!(
        lines(&sparse, &fewer),
        ["indices: dims [2, 2] vs [1, 2] (Structure)"]
    );
}

#[test]
fn foreign_leaves_are_compared_on_the_host() {
    let on = |device, element| Remote {
        elements: vec![element],
        device,
    };
    assert_eq!(
        tree::diff(&on(0, 1.0), &on(0, 3.0))[0].largest_error(),
        Some(2.0)
    );
    assert_eq!(
        lines(&on(0, 1.0), &on(1, 1.0)),
        ["the device is gone (Unreadable)"]
    );
}

#[test]
fn allclose_scales_by_the_second_value() {
    let close = |a: f64, b: f64, rtol, atol| {
        tree::allclose(&Tensor::scalar(a), &Tensor::scalar(b), rtol, atol)
    };
    assert!(close(1.0, 2.0, 0.5, 0.0) && !close(2.0, 1.0, 0.5, 0.0) && close(2.0, 1.0, 0.5, 0.5));
    assert!(close(f64::INFINITY, f64::INFINITY, 0.0, 0.0));
    assert!(!close(1.0, f64::INFINITY, 1.0, 0.0) && !close(f64::NAN, f64::NAN, 1.0, 1.0));
    assert!(tree::allclose(
        &Tensor::from([1]),
        &Tensor::from([2]),
        0.0,
        1.0
    ));
    assert!(!tree::allclose(
        &Tensor::from([true]),
        &Tensor::from([false]),
        0.0,
        1.0
    ));
    assert!(!tree::allclose(
        &model(),
        &model().with_name("n".into()).unwrap(),
        1.0,
        1.0
    ));
}

fn panic_of(assertion: fn()) -> String {
    *std::panic::catch_unwind(assertion)
        .unwrap_err()
        .downcast()
        .unwrap()
}

#[test]
fn the_assertion_takes_values_and_references() {
    let nudged = tree::map(&model(), |leaf: &Tensor<f32>| leaf.map(|x| x + 1e-6)).unwrap();
    assert_ne!(nudged, model());
    assert_close!(nudged, model());
    assert_close!(&nudged, model(), rtol = 0.0, atol = 1e-5);
    assert_close!(nudged.layers(), &model().layers().clone());
}

#[test]
fn the_assertion_prints_the_differences() {
    assert_eq!(
        panic_of(|| assert_close!(
            vec![Tensor::from([1_000_000])],
            vec![Tensor::from([1_000_001])]
        )),
        "the values are not close (rtol = 1e-5, atol = 1e-8):\n  \
         [0]: 1 of 1 elements differ, first at [0]: 1000000 vs 1000001; largest error 1.0"
    );
    let long = panic_of(|| assert_close!(vec![1u8; 1000], vec![2u8; 1000]));
    assert!(long.ends_with("[19]: 1 vs 2\n  and 980 more"), "{long}");
}

#[test]
fn a_difference_has_its_path_and_its_first_index() {
    let texts = |last: &str| {
        (Tensor::from(["a", "b", "c", "d", last, last])
            .reshape([2, 3])
            .unwrap(),)
    };
    let found = &tree::diff(&texts("x"), &texts("y"))[0];
    assert_eq!(
        (found.path().to_string(), found.first_index()),
        ("0".into(), Some(&[1, 1][..]))
    );
    assert_eq!(
        found.to_string(),
        r#"0: 2 of 6 elements differ, first at [1, 1]: "x" vs "y""#
    );

    let last = |last| Tensor::from([[0, 0], [0, 0], [last, 0]]);
    assert_eq!(
        tree::diff(&last(1), &last(2))[0].first_index().unwrap(),
        [2, 0]
    );
}

#[test]
fn a_relative_tolerance_is_for_floats_and_reaches_static_ones() {
    let ids = |last: i64| Tensor::from([100_000, last]);
    assert!(!tree::allclose(&ids(100_000), &ids(100_001), 1e-3, 0.0));
    assert!(tree::allclose(&ids(100_000), &ids(100_001), 0.0, 1.0));
    assert!(tree::allclose(&(0.1 + 0.2, 7u8), &(0.3, 7), 1e-5, 0.0));
    assert!(!tree::allclose(&(0.3, 7u8), &(0.3, 8), 1.0, 1.0));
    assert_eq!(tree::diff(&(0.1 + 0.2), &0.3).len(), 1);
}
