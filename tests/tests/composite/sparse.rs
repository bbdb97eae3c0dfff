use extype::ErrorKind::{Index, Invalid, Limit, Shape};
use extype::{DynSparseTensor, SparseTensor, Tensor, batch};

use crate::fails;

#[test]
fn dense_and_sparse_convert() {
    let dense = Tensor::from([[0, 5, 0], [0, 0, 0], [6, 0, 7]]);
    let sparse = SparseTensor::from_dense(&dense).unwrap();
    assert_eq!(
        sparse,
        SparseTensor::new([[0, 1], [2, 0], [2, 2]], [5, 6, 7], [3, 3]).unwrap()
    );
    assert_eq!(sparse.to_dense().unwrap(), dense);
    assert_eq!(
        sparse.to_dense_with(1).unwrap(),
        Tensor::from([[1, 5, 1], [1, 1, 1], [6, 1, 7]])
    );
}

#[test]
fn text_scalars_and_nan_survive() {
    let words = DynSparseTensor::from_dense(&Tensor::from(["", "a", ""]).into()).unwrap();
    assert_eq!(
        (words.nnz(), words.to_dense().unwrap()),
        (1, Tensor::from(["", "a", ""]).into())
    );
    for (scalar, nnz) in [(Tensor::scalar(0), 0), (Tensor::scalar(4), 1)] {
        let sparse = SparseTensor::from_dense(&scalar).unwrap();
        assert_eq!((sparse.nnz(), sparse.to_dense().unwrap()), (nnz, scalar));
    }
    assert_eq!(
        SparseTensor::from_dense(&Tensor::from([0.0, f32::NAN]))
            .unwrap()
            .indices(),
        &Tensor::from([[1]])
    );
}

#[test]
fn to_dense_needs_order() {
    let unsorted = SparseTensor::new([[1, 0], [0, 1]], [1, 2], [2, 2]).unwrap();
    fails(
        unsorted.to_dense(),
        Invalid,
        "expected coordinates in row-major order, found [0, 1] after [1, 0] at entry 1; call `reorder` first",
    );
    assert!(!unsorted.is_ordered() && unsorted.reorder().unwrap().is_ordered());
    assert_eq!(
        unsorted.reorder().unwrap().to_dense().unwrap(),
        Tensor::from([[0, 2], [1, 0]])
    );
}

#[test]
fn repeats_are_kept_and_never_summed() {
    let repeated = SparseTensor::new([[1], [0], [1]], [7, 8, 9], [2])
        .unwrap()
        .reorder()
        .unwrap();
    assert_eq!(repeated.values().as_slice(), [8, 7, 9]);
    fails(
        repeated.to_dense(),
        Invalid,
        "expected distinct coordinates, found [1] again at entry 2",
    );
}

#[test]
fn bad_parts_say_what_is_wrong() {
    fails(
        SparseTensor::new([[0, 0], [0, -1]], [1, 2], [2, 2]),
        Index,
        "expected coordinates within [2, 2], found [0, -1] at entry 1",
    );
    fails(
        SparseTensor::new([[0, 0]], [1, 2], [2, 2]),
        Invalid,
        "expected indices of shape [2, 2], a coordinate for each value and axis, found [1, 2]",
    );
    fails(
        SparseTensor::<i32>::new([[0]], Tensor::from([[1]]), [2]),
        Invalid,
        "expected values with one axis, found shape [1, 1]",
    );
    fails(
        SparseTensor::new([[0]], [1], [2])
            .unwrap()
            .with_values(Tensor::from([1, 2])),
        Shape,
        "expected values of shape [1], one for each entry, found [2]",
    );
}

#[test]
fn a_huge_dense_shape_costs_nothing_until_it_is_dense() {
    let vast = SparseTensor::new([[1 << 61, 3]], [1u8], [1 << 62, 1 << 62]).unwrap();
    assert_eq!(
        batch::gather(&vast, &[0, 1 << 61]).unwrap().indices(),
        &Tensor::from([[1, 3]])
    );
    assert_eq!(vast.to_dense().unwrap_err().kind(), Shape);
    assert_eq!(vast.row(0).unwrap().to_dense().unwrap_err().kind(), Limit);
    assert_eq!(batch::concat([&vast, &vast]).unwrap_err().kind(), Limit);
    assert_eq!(
        SparseTensor::new([[0]], [1], [usize::MAX])
            .unwrap_err()
            .kind(),
        Limit
    );
}

#[test]
fn ordered_rows_share_the_values() {
    const ROWS: usize = 100_000;
    let indices = Tensor::from_iter(0..ROWS as i64)
        .reshape([ROWS, 1])
        .unwrap();
    let sparse = SparseTensor::new(indices, vec![1u8; ROWS], [ROWS]).unwrap();
    let rows = batch::unstack(&sparse).map(|row| row.unwrap().values().as_slice().as_ptr());
    assert!(rows.eq(sparse.values().as_slice().iter().map(std::ptr::from_ref)));
}
