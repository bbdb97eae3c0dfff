//! Outputs that are sequences and maps.

use std::collections::{BTreeMap, HashMap};

use extype::onnx::{Binder, Signature, TypedSession};
use extype::{Error, ErrorKind, Field, Result, Tensor};
use extype_tests::onnx::model;

use crate::types::{Named, record};

type Scores<K> = BTreeMap<K, Tensor<f32>>;

record!(X { x: Tensor<f32> });
record!(Numbered { best: Tensor<i64>, y: Vec<Scores<i64>> });

fn run<Out: Field>(name: &str, x: Tensor<f32>) -> Result<Out> {
    TypedSession::<X, Out>::new(model(name))?.run(&X::new(x)?)
}

/// `allow_absent` must not turn a type that cannot take the output into an empty value.
fn refusal<Out: Field>(name: &str) -> Error {
    Binder::new()
        .allow_absent()
        .bind::<X, Out>(model(name))
        .unwrap_err()
}

#[test]
fn a_classifier_gives_one_map_for_each_row() -> Result<()> {
    let mut session = TypedSession::<X, Numbered>::new(model("numbered_classes"))?;
    // Past ten rows, the order of the numbers is not that of their text.
    for count in [12, 1, 0] {
        let rows: Vec<_> = (0..count).map(|row| [row as f32, 0.5, 20.0]).collect();
        let output = session.run(&X::new(Tensor::from_rows(rows.clone()))?)?;
        let scores = |row: [f32; 3]| {
            [300, -1, 7]
                .into_iter()
                .zip(row.map(Tensor::scalar))
                .collect()
        };
        let expected: Vec<Scores<i64>> = rows.into_iter().map(scores).collect();
        assert_eq!(output.y(), &expected);
        assert_eq!(output.best().as_slice(), vec![2; count]);
    }
    Ok(())
}

#[test]
fn labels_may_be_any_text() -> Result<()> {
    record!(Labelled { y: Vec<HashMap<String, Tensor<f32>>> });
    let output: Labelled = run("named_classes", Tensor::from([[1.0, 2.0, 3.0]]))?;
    let expected = [("cat", 1.0), ("St. Bernard", 2.0), ("", 3.0)];
    let expected = expected.map(|(label, score)| (label.to_owned(), Tensor::scalar(score)));
    assert_eq!(output.y(), &[HashMap::from(expected)]);
    Ok(())
}

#[test]
fn a_sequence_of_tensors_is_a_vec_and_passes_the_checks_of_its_type() -> Result<()> {
    record!(Both { both: Vec<Tensor<f32>> });
    record!(Wider { #[extype(shape = [3])] both: Vec<Tensor<f32>> });
    let x = Tensor::from([1.0, 2.0]);
    let output: Both = run("sequence_output", x.clone())?;
    assert_eq!(output.both(), &[x.clone(), Tensor::from([-1.0, -2.0])]);
    assert_eq!(
        run::<Wider>("sequence_output", x).unwrap_err().kind(),
        ErrorKind::Shape
    );
    Ok(())
}

#[test]
fn a_map_of_any_tensors_takes_the_items_by_name() -> Result<()> {
    let output: Named = run("numbered_classes", Tensor::from([[1.0, 2.0, 3.0]]))?;
    assert_eq!(
        Vec::from_iter(output.keys()),
        ["best", "y.0.-1", "y.0.300", "y.0.7"]
    );
    Ok(())
}

#[test]
fn a_type_that_cannot_take_the_output_is_told_one_that_can() {
    record!(Dense { y: Tensor<f32> });
    record!(Rows { best: Tensor<i64>, y: Vec<Tensor<f32>> });
    record!(Plain { best: Tensor<i64>, y: Vec<BTreeMap<i64, f32>> });
    record!(Doubles { y: Vec<BTreeMap<i64, Tensor<f64>>> });
    let refusals = [
        refusal::<Dense>,
        refusal::<Rows>,
        refusal::<Plain>,
        refusal::<Doubles>,
    ];
    for error in refusals.map(|refusal| refusal("numbered_classes").to_string()) {
        assert!(
            error.ends_with("; `y` binds to a `Vec<BTreeMap<i64, Tensor<f32>>>`"),
            "{error}"
        );
    }

    let error = refusal::<Numbered>("named_classes");
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(
        error
            .to_string()
            .ends_with("a `Vec<BTreeMap<String, Tensor<f32>>>`"),
        "{error}"
    );
}

#[test]
fn a_label_that_the_key_cannot_hold_is_not_dropped() {
    record!(Narrow { y: Vec<Scores<i8>> });
    let error = run::<Narrow>("numbered_classes", Tensor::from([[1.0, 2.0, 3.0]])).unwrap_err();
    assert!(
        error.to_string().ends_with("1 unused: `y.0.300`"),
        "{error}"
    );
}

#[test]
fn the_signature_lists_a_container_apart_from_the_tensors() -> Result<()> {
    let signature = Signature::of(&model("numbered_classes"))?;
    assert_eq!(signature.outputs().len(), 1);
    assert_eq!(
        Vec::from_iter(signature.unsupported_outputs()),
        [("y", "Sequence<Map<i64, f32>>")]
    );
    Ok(())
}

#[test]
fn a_sequence_may_be_under_an_alias() -> Result<()> {
    record!(Pair { #[extype(alias = "both", len = 2)] pair: Vec<Tensor<f32>> });
    assert_eq!(
        run::<Pair>("sequence_output", Tensor::from([1.0, 2.0]))?.pair()[1].as_slice(),
        [-1.0, -2.0]
    );
    Ok(())
}
