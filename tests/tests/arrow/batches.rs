//! A batched value is the same record batch as its rows.

use std::collections::BTreeMap;
use std::fmt::Debug;

use extype::arrow::{self, Columns};
use extype::{
    CustomBatch, ErrorKind, ExtensionType, Field, RaggedTensor, Result, Tensor, batch, shape,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::types::*;

#[track_caller]
fn agrees_with_stack<T: Field + PartialEq + Debug>(rows: &[T]) {
    let stacked = batch::stack(rows).unwrap();
    let table = arrow::batch_to_record_batch(&stacked).unwrap();
    assert_eq!(arrow::from_record_batch::<T>(&table).unwrap(), rows);
    assert_eq!(
        arrow::batch_from_record_batch::<T>(&table).unwrap(),
        stacked
    );
    assert_eq!(
        arrow::batch_from_record_batch::<T>(&arrow::to_record_batch(rows).unwrap()).unwrap(),
        stacked
    );
    let last = table.slice(rows.len() / 2, rows.len() - rows.len() / 2);
    assert_eq!(
        arrow::batch_from_record_batch::<T>(&last).unwrap(),
        batch::stack(&rows[rows.len() / 2..]).unwrap()
    );
}

fn whole<T: Field>(value: T) -> Whole<T> {
    Whole::new(value).unwrap()
}

#[test]
fn every_kind_of_field_batches() {
    for row in every_row() {
        agrees_with_stack(&[row.clone(), row.with_image(image(9)).unwrap(), row.clone()]);
        // Without the sparse tensor, which sends the whole value through `unstack`.
        let dense = |id| {
            let row = row.clone().into_fields();
            let tensors = (
                image(id),
                row.tokens,
                row.corner,
                row.text,
                row.points,
                row.strokes,
            );
            (
                tensors,
                (
                    row.weights,
                    whole(row.by_layer),
                    row.label,
                    row.twice,
                    row.flag,
                    row.shape,
                    row.origin,
                ),
            )
        };
        let rows = [dense(1), dense(2), dense(3)];
        if row.tokens().is_some() && row.corner().is_some() && !row.points().is_empty() {
            agrees_with_stack(&rows);
        }
        agrees_with_stack(
            &rows.map(|(tensors, statics)| (tensors.0, tensors.1, tensors.3, tensors.5, statics)),
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn containers_and_ragged_rows_batch(
        lengths in prop::collection::vec(prop::collection::vec(0..4i64, 0..4), 1..6),
        dims in prop::collection::vec(0..3usize, 0..3),
        items in 1..4usize,
    ) {
        let mut next = 0..;
        let mut tensor = |dims: &[usize]| Tensor::from_vec(next.by_ref().take(dims.iter().product()).collect(), dims).unwrap();
        let rows: Vec<_> = lengths.into_iter().map(|lengths| {
            let values = tensor(&[lengths.iter().sum::<i64>() as usize, 2]);
            let ragged = RaggedTensor::<i32>::from_row_lengths(values.clone(), lengths).unwrap();
            let list = Vec::from_iter((0..items).map(|at| (tensor(&dims), tensor(&[at]).map(|x| x % 3 == 0))));
            let map = BTreeMap::from_iter((0..items).map(|key| (key, Some(tensor(&dims).map(i32::to_string)))));
            (RaggedTensor::from(values), vec![ragged; items], list, map)
        }).collect();
        agrees_with_stack(&rows);
    }
}

#[test]
fn a_batch_fills_a_variable_shape_column() {
    let (columns, rows) = (
        Columns::<Tokens>::declared().unwrap(),
        [tokens(3), tokens(3)],
    );
    let table = columns
        .batch_to_record_batch(&batch::stack(&rows).unwrap())
        .unwrap();
    assert_eq!(table, columns.to_record_batch(&rows).unwrap());
}

#[test]
fn a_type_that_is_always_a_batch() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Points {
        #[extype(shape = [n, 2])]
        xy: Tensor<f32>,
        #[extype(shape = [n])]
        weight: Tensor<f64>,
    }
    let points = Points::new(
        [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]].into(),
        [0.1, 0.2, 0.3].into(),
    )
    .unwrap();
    let columns = Columns::for_batches(&Points::declared_spec()).unwrap();
    let table = columns.batch_to_record_batch(&points).unwrap();
    assert_eq!(
        (table.num_rows(), &table),
        (3, &arrow::batch_to_record_batch(&points).unwrap())
    );
    assert_eq!(
        arrow::batch_from_record_batch::<Points>(&table).unwrap(),
        points
    );
}

#[test]
fn a_type_with_its_own_batching_is_stored_as_its_items() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(custom_batch)]
    struct Sum {
        terms: Tensor<f32>,
    }
    impl CustomBatch for Sum {
        fn stack(items: &[&Self]) -> Result<Self> {
            Self::new(
                items
                    .iter()
                    .flat_map(|item| item.terms().as_slice())
                    .copied()
                    .collect(),
            )
        }
        fn len(batch: &Self) -> Result<usize> {
            Ok(batch.terms().len() / 2)
        }
        fn index(batch: &Self, index: usize) -> Result<Self> {
            Self::new(batch.terms().slice(2 * index..2 * index + 2)?)
        }
    }
    agrees_with_stack(&[[1.0, 2.0], [3.0, 4.0]].map(|terms| Sum::new(terms.into()).unwrap()));
}

#[test]
fn a_batch_of_no_rows() {
    let none = batch::slice(&batch::stack(&[tokens(3)]).unwrap(), 0..0).unwrap();
    let table = arrow::batch_to_record_batch(&none).unwrap();
    assert_eq!(
        arrow::batch_from_record_batch::<Tokens>(&table).unwrap(),
        none
    );

    let outcome =
        arrow::batch_from_record_batch::<Image>(&arrow::to_record_batch::<Image>([]).unwrap());
    let message =
        "rows 0..0: Image.camera: a batch of no rows does not hold this value; read it as rows";
    assert_fails(outcome, ErrorKind::Invalid, message);
}

#[test]
fn rows_that_differ_are_no_batch() {
    #[track_caller]
    fn differ<T: Field + Debug>(
        same: T,
        odd: T,
        kind: ErrorKind,
        [path, expected, found]: [&str; 3],
    ) {
        let table = arrow::to_record_batch([&same, &same, &odd]).unwrap();
        let advice = match kind {
            ErrorKind::Shape => "pad them with `Reader::padded`, or ",
            ErrorKind::Static => "make the field a tensor, or ",
            _ => "",
        };
        let message = format!(
            "row 2: {path}expected {expected}, as in the first row of the batch, found {found}; \
             {advice}read rows one by one where they differ"
        );
        assert_fails(arrow::batch_from_record_batch::<T>(&table), kind, &message);
    }
    let right = image(1).with_camera("right".into()).unwrap();
    differ(
        image(0),
        right,
        ErrorKind::Static,
        ["Image.camera: ", "\"left\"", "\"right\""],
    );
    differ(
        tokens(1),
        tokens(2),
        ErrorKind::Shape,
        ["Tokens.ids: ", "shape [1]", "shape [2]"],
    );
    differ(
        Some(image(0)),
        None,
        ErrorKind::Structure,
        ["", "a value", "null"],
    );
    differ(
        whole(vec![1]),
        whole(vec![1, 2]),
        ErrorKind::Structure,
        ["Whole.value: ", "1 items", "2 items"],
    );
    differ([1, 2], [1, 3], ErrorKind::Static, ["[1]: ", "2", "3"]);
    differ(
        Label::Unknown,
        Label::Class(1),
        ErrorKind::Structure,
        ["Label: ", "\"Unknown\"", "\"Class\""],
    );
    differ(
        BTreeMap::from([(1, ())]),
        [(2, ())].into(),
        ErrorKind::Structure,
        ["", "the key 1", "2"],
    );
    differ(shape![1], shape![_], ErrorKind::Shape, ["", "[1]", "[_]"]);
}

#[test]
fn tensors_that_disagree_on_the_rows_are_no_batch() {
    let uneven = (Tensor::from([1, 2]), Tensor::from([1, 2, 3]));
    assert_fails(
        arrow::batch_to_record_batch(&uneven),
        ErrorKind::Shape,
        "1: expected 2 rows, as in 0, found 3",
    );
    assert_eq!(
        arrow::batch_to_record_batch(&image(0)).unwrap_err().kind(),
        ErrorKind::Shape
    );
}
