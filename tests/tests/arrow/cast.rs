//! `Reader::cast`, and the errors that suggest it.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use extype::arrow::{self, Columns, Reader, Writer};
use extype::{
    DType, DynTensor, ErrorKind, Field, RaggedTensor, Result, SparseTensor, Tensor, TensorSpec,
    batch, bf16, infer_spec, shape,
};
use tempfile::NamedTempFile;

use crate::types::*;

fn stored<T: Field>(rows: &[T]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let columns = Columns::new(&infer_spec(rows).unwrap()).unwrap();
    write_all(Writer::parquet(file.path(), &columns).unwrap(), rows);
    file
}

fn cast_rows<T: Field>(file: &NamedTempFile) -> Vec<Result<T>> {
    Reader::open(file.path())
        .unwrap()
        .cast()
        .rows()
        .unwrap()
        .collect()
}

/// Without `cast` the error suggests it, and with it the rows are `expected`.
#[track_caller]
fn converts<S: Field, T: Field + PartialEq + Debug>(rows: &[S], expected: &[T]) {
    let file = stored(rows);
    let message = read::<T>(file.path()).unwrap_err().to_string();
    assert!(
        message.ends_with("; `Reader::cast` converts it"),
        "{message}"
    );
    assert_eq!(
        cast_rows(&file)
            .into_iter()
            .collect::<Result<Vec<T>>>()
            .unwrap(),
        expected
    );
}

/// Without `cast` the error does not suggest it, and with it the error has this ending.
#[track_caller]
fn fails<S: Field, T: Field + Debug>(row: S, kind: ErrorKind, ending: &str) {
    let file = stored(&[row]);
    let plain = read::<T>(file.path()).unwrap_err();
    assert!(
        plain.kind() == kind && !plain.to_string().contains("cast"),
        "{plain}"
    );
    let error = cast_rows::<T>(&file).remove(0).unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().ends_with(ending),
        "{error}"
    );
}

#[test]
fn tensors_of_every_layout_are_converted() {
    converts(&[Tensor::scalar(0.1f64)], &[Tensor::scalar(0.1f32)]);
    converts(
        &[Tensor::from([[1i64, 255]])],
        &[Tensor::from([[1u8, 255]])],
    );
    converts(
        &[Tensor::from([1i8]), [0, 1].into()],
        &[Tensor::from([true]), [false, true].into()],
    );
    converts(
        &[Tensor::from([1.5f32])],
        &[Tensor::from([bf16::from_f32(1.5)])],
    );
    converts(
        &[Some(Tensor::from([2.0f64])), None],
        &[Some(Tensor::from([2i32])), None],
    );
    converts(
        &[vec![Tensor::from([1u8]), [2].into()]],
        &[vec![Tensor::from([1.0f32]), [2.0].into()]],
    );

    let ragged = RaggedTensor::<i64>::from_rows([vec![1, 2], vec![3]]).unwrap();
    converts(
        &[ragged],
        &[RaggedTensor::<u16>::from_rows([vec![1, 2], vec![3]]).unwrap()],
    );
    let sparse = SparseTensor::new([[0, 1]], Tensor::from([0.5f64]), [3, 2]).unwrap();
    converts(
        &[sparse],
        &[SparseTensor::new([[0, 1]], Tensor::from([0.5f32]), [3, 2]).unwrap()],
    );
}

#[test]
fn statics_are_converted() {
    converts(&[0.1f64], &[0.1f32]);
    converts(&[0.5f32], &[0.5f64]);
    converts(&[-3.0f64], &[-3i8]);
    converts(&[1u64 << 63], &[(1u64 << 63) as f64]);
    converts(&[1u8, 0], &[true, false]);
    converts(
        &[BTreeMap::from([(1u8, vec![true])])],
        &[BTreeMap::from([(1u8, vec![1usize])])],
    );
}

#[test]
fn what_does_not_fit_is_an_error_and_cast_is_not_suggested() {
    use ErrorKind::{DType, Static};
    fails::<_, Tensor<u8>>(
        Tensor::from([1, 300]),
        DType,
        "row 0: expected element 1 to fit u8, found 300",
    );
    fails::<_, Tensor<i64>>(Tensor::from([1.5]), DType, "to fit i64, found 1.5");
    fails::<_, Tensor<f32>>(Tensor::from([1e300]), DType, "to fit f32, found 1e300");
    fails::<_, Tensor<i64>>(Tensor::from(["1"]), DType, "cannot cast string to i64");
    fails::<_, u8>(300.0, Static, "row 0: expected a value of u8, found 300.0");
    fails::<_, i32>(f64::NAN, Static, "of i32, found NaN");
    fails::<_, bool>(2, Static, "of bool, found 2");
    fails::<_, f32>((1 << 24) + 1, Static, "of f32, found 16777217");
    fails::<_, u64>(1e19, Static, "of u64, found 1e19");

    // This function has no such option.
    let table = arrow::to_record_batch(&[Tensor::from([1i64])]).unwrap();
    assert_fails(
        arrow::from_record_batch::<Tensor<u8>>(&table),
        DType,
        "row 0: expected dtype u8, found i64",
    );
}

#[test]
fn whole_numbers_do_not_change_and_a_column_does_not_vanish() {
    use ErrorKind::DType;
    let odd = (1i64 << 24) + 1;
    let ending = "found 16777217, which would become 16777216.0; keep the tensor as i64";
    fails::<_, Tensor<f32>>(Tensor::from([1, odd]), DType, ending);
    fails::<_, Tensor<f32>>(
        Tensor::from([f64::NAN, odd as f64]),
        DType,
        "keep the tensor as f64",
    );
    fails::<_, Tensor<f64>>(Tensor::from([u64::MAX]), DType, "keep the tensor as u64");
    fails::<_, Tensor<bf16>>(Tensor::from([257i16]), DType, "keep the tensor as i16");
    fails::<_, Tensor<f32>>(
        Tensor::from([0.0, 1e-60]),
        DType,
        "such as 1e-60; keep the tensor as f64",
    );
    converts(
        &[Tensor::from([0, odd + 1])],
        &[Tensor::from([0.0, 16_777_218f32])],
    );

    // Among fractions, both are rounded like any other.
    let mixed = [odd as f64, 1e-60, 0.1];
    converts(
        &mixed.map(Tensor::scalar),
        &mixed.map(|number| Tensor::scalar(number as f32)),
    );
}

#[test]
fn a_row_that_does_not_fit_is_named_and_spoils_no_other() {
    let file = stored(&[1i64, 2, 3, 300, 5].map(Tensor::scalar));
    let rows = cast_rows::<Tensor<u8>>(&file);
    assert_eq!(
        Vec::from_iter(rows.into_iter().flatten()),
        [1, 2, 3, 5].map(Tensor::scalar)
    );

    let reader = Reader::<Tensor<u8>>::open(file.path())
        .unwrap()
        .cast()
        .batch_size(2);
    let mut batches: Vec<_> = reader.batches().unwrap().collect();
    assert_says(
        &batches.remove(1).unwrap_err(),
        ErrorKind::DType,
        &["row 3: ", "found 300"],
    );
    let rest = batches.into_iter().collect::<Result<Vec<_>>>().unwrap();
    assert_eq!(batch::concat(&rest).unwrap(), Tensor::from([1, 2, 5]));
}

#[test]
fn what_lies_under_a_null_is_not_cast() {
    let file = NamedTempFile::new().unwrap();
    let numbers: ArrayRef = Arc::new(Int64Array::new(
        vec![-1, 7].into(),
        Some(vec![false, true].into()),
    ));
    write_table(file.path(), &table([("value", numbers)]), Stored::Ipc);
    let rows = cast_rows::<Option<Tensor<u8>>>(&file)
        .into_iter()
        .collect::<Result<Vec<_>>>();
    assert_eq!(rows.unwrap(), [None, Some(Tensor::scalar(7))]);
}

#[test]
fn a_row_spec_gives_the_dtype_that_a_type_leaves_open() {
    let file = stored(&[Tensor::from([1i64, 2])]);
    let reader = || Reader::<DynTensor>::open(file.path()).unwrap().cast();
    assert_says(
        &reader().rows().unwrap_err(),
        ErrorKind::Invalid,
        &["`cast` has no dtype", "`row_spec`"],
    );

    let mut rows = reader()
        .row_spec(TensorSpec::new(DType::F32, shape![_]))
        .rows()
        .unwrap();
    assert_eq!(
        rows.next().unwrap().unwrap(),
        Tensor::from([1.0f32, 2.0]).into()
    );
}
