use extype::ErrorKind::{DType, Index, Invalid, Limit, Shape};
use extype::{DynRaggedTensor, DynTensor, RaggedTensor, Tensor};

use crate::fails;

fn three() -> Tensor<i32> {
    Tensor::from([1, 2, 3])
}

/// `[[[1], [2, 3]], [], [[4, 5, 6]]]`
pub fn nested() -> RaggedTensor<i32> {
    RaggedTensor::from_nested_row_splits([1, 2, 3, 4, 5, 6], [[0, 2, 2, 3], [0, 1, 3, 6]]).unwrap()
}

#[test]
fn every_constructor_describes_the_same_rows() {
    let rows = RaggedTensor::from_row_splits(three(), [0, 2, 2, 3, 3]).unwrap();
    assert_eq!(
        rows,
        RaggedTensor::from_row_lengths(three(), [2, 0, 1, 0]).unwrap()
    );
    assert_eq!(
        rows,
        RaggedTensor::from_value_rowids(three(), [0, 0, 2], Some(4)).unwrap()
    );
    assert_eq!(
        rows,
        RaggedTensor::from_rows([vec![1, 2], vec![], vec![3], vec![]]).unwrap()
    );
    let padded = Tensor::from([[1, 2], [9, 9], [3, 9], [9, 9]]);
    assert_eq!(
        rows,
        RaggedTensor::from_tensor(&padded, [2, 0, 1, 0]).unwrap()
    );
    assert_eq!(rows.to_tensor_with(9).unwrap(), padded);
    assert_eq!(
        (rows.row_lengths(), rows.value_rowids().unwrap()),
        (vec![2, 0, 1, 0], vec![0, 0, 2])
    );
}

#[test]
fn ragged_axes_nest() {
    let value = nested();
    assert_eq!(
        (value.ragged_rank(), value.rank(), value.bounding_shape()),
        (2, 3, vec![3, 2, 3])
    );
    assert_eq!(
        value.to_tensor().unwrap(),
        Tensor::from([[[1, 0, 0], [2, 3, 0]], [[0; 3]; 2], [[4, 5, 6], [0; 3]]])
    );
    assert_eq!(
        value.row(2).unwrap(),
        RaggedTensor::from_rows([[4, 5, 6]]).unwrap()
    );
    assert_eq!(
        RaggedTensor::from_rows(value.rows().map(Result::unwrap)).unwrap(),
        value
    );
}

#[test]
fn values_keep_their_inner_axes() {
    let points =
        RaggedTensor::from_rows([Tensor::from([[1, 2], [3, 4]]), Tensor::from([[5, 6]])]).unwrap();
    assert_eq!(
        (points.ragged_rank(), points.values().dims()),
        (1, &[3, 2][..])
    );
    let padded = points.to_tensor_with(-1).unwrap();
    assert_eq!(padded, Tensor::from([[[1, 2], [3, 4]], [[5, 6], [-1, -1]]]));
    assert_eq!(RaggedTensor::from_tensor(&padded, [2, 1]).unwrap(), points);
}

#[test]
fn strings_are_values_too() {
    let words = RaggedTensor::from_row_lengths(Tensor::from(["a", "b", "c"]), [1, 2]).unwrap();
    assert_eq!(words.to_tensor().unwrap().as_slice(), ["a", "", "b", "c"]);
}

#[test]
fn rows_and_slices_share_the_values() {
    let value = nested();
    let fourth = &value.values().as_slice()[3] as *const i32;
    assert_eq!(value.row(2).unwrap().values().as_slice().as_ptr(), fourth);
    assert_eq!(
        value.slice(1..3).unwrap().values().as_slice().as_ptr(),
        fourth
    );
    assert_eq!(
        value.slice(1..3).unwrap().nested_row_splits(),
        [[0, 0, 1].into(), [0, 3].into()]
    );
    fails(value.row(3), Index, "expected an index below 3, found 3");
    fails(
        value.slice(2..4),
        Index,
        "expected a range within 0..3, found 2..4",
    );
}

#[test]
fn a_ragged_axis_slices_each_row() {
    let levels = |values: &[i32], outer: &[i64], inner: &[i64]| {
        RaggedTensor::from_nested_row_splits(values, [outer, inner]).unwrap()
    };
    assert_eq!(
        nested().slice_axis(1, 1..9).unwrap(),
        levels(&[2, 3], &[0, 1, 1, 1], &[0, 2])
    );
    assert_eq!(
        nested().slice_axis(2, 1..2).unwrap(),
        levels(&[3, 5], &[0, 2, 2, 3], &[0, 0, 1, 2])
    );
    assert_eq!(nested().slice_axis(2, 0..usize::MAX).unwrap(), nested());
    let backwards = std::ops::Range { start: 2, end: 1 };
    fails(
        nested().slice_axis(1, backwards),
        Index,
        "expected a range that does not end before it starts, found 2..1",
    );
    fails(
        nested().slice_axis(3, 0..1),
        Shape,
        "expected a tensor with an axis 3, found shape [3, _, _]",
    );
}

#[test]
fn a_ragged_axis_joins_each_row() {
    let value = nested();
    for (axis, at) in [(1, 1), (2, 1), (2, 2)] {
        let [head, tail] = [0..at, at..9].map(|range| value.slice_axis(axis, range).unwrap());
        assert_eq!(RaggedTensor::concat([&head, &tail], axis).unwrap(), value);
    }
    fails(
        RaggedTensor::concat([&value, &value.slice(0..2).unwrap()], 1),
        Shape,
        "item 1 has 2 rows, but item 0 has 3; only axis 1 may differ",
    );
    fails(
        RaggedTensor::concat([&value], 3),
        Shape,
        "expected a tensor with an axis 3, found shape [3, _, _]",
    );
    fails(
        RaggedTensor::<i32>::concat([], 0),
        Invalid,
        "expected at least one item, found none",
    );
}

#[test]
fn no_rows_is_a_tensor_if_the_dtype_is_known() {
    let empty = RaggedTensor::<f32>::from_rows(Vec::<Vec<f32>>::new()).unwrap();
    assert_eq!(
        (empty.row_splits(), empty.to_tensor().unwrap().dims()),
        (&[0][..], &[0, 0][..])
    );
    fails(
        DynRaggedTensor::from_rows(Vec::<DynTensor>::new()),
        Invalid,
        "expected at least one item, found none",
    );
}

#[test]
fn bad_partitions_say_what_is_wrong() {
    let splits = |splits: &[i64], message| {
        fails(
            RaggedTensor::from_row_splits(three(), splits),
            Invalid,
            message,
        )
    };
    splits(&[], "expected at least one row split, found none");
    splits(&[1, 3], "expected row splits that start at 0, found 1");
    splits(
        &[0, i64::MIN, 3],
        "expected row splits that never fall, found -9223372036854775808 after 0 at position 1",
    );
    splits(
        &[0, 2],
        "expected row splits that end at 3, the number of values, found 2",
    );

    let lengths = |lengths: &[i64], message| {
        fails(
            RaggedTensor::from_row_lengths(three(), lengths),
            Invalid,
            message,
        )
    };
    lengths(
        &[4, -1],
        "expected a length of at least 0 for row 1, found -1",
    );
    lengths(
        &[i64::MAX, i64::MAX, 5],
        "expected row lengths that add up to 3, the number of values, found 18446744073709551619",
    );

    let ids = |ids: &[i64], nrows, message| {
        fails(
            RaggedTensor::from_value_rowids(three(), ids, nrows),
            Invalid,
            message,
        )
    };
    ids(
        &[0, 0],
        None,
        "expected 3 row ids, one for each value, found 2",
    );
    ids(
        &[-1, 0, 0],
        None,
        "expected row ids of at least 0, found -1",
    );
    ids(
        &[0, 2, 1],
        None,
        "expected row ids that never fall, found 1 after 2 at position 2",
    );
    ids(
        &[0, 0, 2],
        Some(2),
        "expected row ids below 2, the number of rows, found 2",
    );

    let padded = Tensor::from([[1, 2]]);
    fails(
        RaggedTensor::from_tensor(&padded, [3]),
        Invalid,
        "expected a length from 0 to 2 for row 0, found 3",
    );
    fails(
        RaggedTensor::from_tensor(&padded, [1, 1]),
        Invalid,
        "expected 1 lengths, one for each row, found 2",
    );
    fails(
        RaggedTensor::from_tensor(&three(), [1]),
        Shape,
        "expected a tensor with an axis 1, found shape [3]",
    );
}

#[test]
fn a_dynamic_fill_is_a_scalar_of_the_dtype() {
    let rows = DynRaggedTensor::from_row_lengths(three(), [1, 2]).unwrap();
    assert_eq!(
        rows.to_tensor_with(Tensor::scalar(7).into()).unwrap(),
        Tensor::from([[1, 7], [2, 3]]).into()
    );
    fails(
        rows.to_tensor_with(Tensor::scalar(7u8).into()),
        DType,
        "the fill: expected dtype i32, found u8",
    );
    fails(
        rows.to_tensor_with(three().into()),
        Shape,
        "expected a scalar to fill with, found shape [3]",
    );
}

#[test]
fn huge_counts_are_errors() {
    for nrows in [1 << 58, usize::MAX] {
        assert_eq!(
            RaggedTensor::from_value_rowids(three(), [0, 0, 0], Some(nrows))
                .unwrap_err()
                .kind(),
            Limit
        );
    }
    assert_eq!(
        RaggedTensor::from_value_rowids(three(), [0, 0, i64::MAX], None)
            .unwrap_err()
            .kind(),
        Limit
    );
    assert_eq!(
        RaggedTensor::from_nested_row_splits([1], [[0, 1]; 64])
            .unwrap_err()
            .kind(),
        Limit
    );

    // No memory backs these values, so only their count is huge.
    let hollow =
        RaggedTensor::from_row_lengths(Tensor::<u8>::zeros([1 << 62, 0]).unwrap(), [1 << 62])
            .unwrap();
    assert_eq!(hollow.to_tensor().unwrap().dims(), [1, 1 << 62, 0]);
    assert_eq!(hollow.value_rowids().unwrap_err().kind(), Limit);
    assert_eq!(
        extype::batch::concat([&hollow; 5]).unwrap_err().kind(),
        Limit
    );
}

#[test]
fn a_dense_form_of_a_chosen_width_and_side() -> extype::Result<()> {
    use extype::Pad;

    let rows = RaggedTensor::from_row_lengths(Tensor::from([[1, 2], [3, 4], [5, 6]]), [2, 0, 1])?;
    let left = Tensor::from([[[1, 2], [3, 4]], [[9, 9], [9, 9]], [[9, 9], [5, 6]]]);
    assert_eq!(rows.to_padded(Pad::left(), 9)?, left);
    assert_eq!(rows.to_padded(Pad::right(), 9)?, rows.to_tensor_with(9)?);
    assert_eq!(
        rows.to_padded(Pad::right().length(3).multiple_of(2), 9)?
            .dims(),
        [3, 4, 2]
    );
    let error = rows.to_padded(Pad::left().length(1), 9).unwrap_err();
    assert_eq!(
        error.to_string(),
        "row 0 has 2 items, but the length to pad to is 1"
    );
    assert!(rows.to_padded(Pad::left().multiple_of(0), 9).is_err());
    assert!(rows.to_padded(Pad::left().length(usize::MAX), 9).is_err());

    // The side and the width are those of axis 1 alone.
    let inner = RaggedTensor::from_row_lengths(Tensor::from([1, 2, 3]), [2, 1])?;
    let nested = extype::batch::stack([&inner])?;
    assert_eq!(
        nested.to_padded(Pad::left().length(3), 0)?,
        Tensor::from([[[0, 0], [1, 2], [3, 0]]])
    );
    assert!(
        extype::batch::index(&inner, 0)?
            .to_padded(Pad::left(), 0)
            .is_err()
    );
    Ok(())
}
