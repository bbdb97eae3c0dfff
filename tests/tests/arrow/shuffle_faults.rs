//! What a shuffled read says of bad rows, files and options.

use std::fs;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, LargeStringArray, StringArray, TimestampMicrosecondArray, TimestampSecondArray,
};
use extype::arrow::{Columns, Reader};
use extype::{Error, ErrorKind, ExtensionType, Field, Result, SparseTensor, Tensor};
use tempfile::{TempDir, tempdir};

use crate::shuffle::{FORMATS, Format, counting, write_groups};
use crate::types::*;

fn errors<T>(values: impl Iterator<Item = Result<T>>) -> Vec<Error> {
    values.filter_map(Result::err).collect()
}

fn place(folder: &TempDir, file: &str, row: usize) -> String {
    format!("{}: row {row}: ", folder.path().join(file).display())
}

#[test]
fn a_buffer_of_no_rows_is_refused() {
    let reader = || Reader::<i64>::ipc_stream(&[][..]).shuffle(0, 1);
    for error in [
        reader().rows().unwrap_err(),
        reader().batches().unwrap_err(),
    ] {
        assert_says(
            &error,
            ErrorKind::Invalid,
            &["expected a shuffle buffer of at least 1 row, found 0"],
        );
    }
    assert_eq!(
        reader()
            .shuffle(5, 1)
            .batch_size(0)
            .batches()
            .unwrap_err()
            .kind(),
        ErrorKind::Invalid
    );
}

#[test]
fn a_bad_row_is_named_by_its_file_and_its_own_number() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = Self::check)]
    struct Lucky {
        value: Tensor<i64>,
    }
    impl Lucky {
        fn check(&self) -> Result<(), &'static str> {
            if self.value().as_slice().contains(&173) {
                Err("unlucky")
            } else {
                Ok(())
            }
        }
    }
    for format in FORMATS {
        let folder = counting(format, 3, 100, 30);
        for seed in 0..4 {
            let reader = || {
                Reader::<Lucky>::open(folder.path())
                    .unwrap()
                    .shuffle(40, seed)
                    .batch_size(10)
            };
            assert_eq!(reader().rows().unwrap().flatten().count(), 299);
            assert_eq!(reader().batches().unwrap().flatten().count(), 29);
            for errors in [
                errors(reader().rows().unwrap()),
                errors(reader().batches().unwrap()),
            ] {
                assert_eq!(errors.len(), 1);
                assert_says(
                    &errors[0],
                    ErrorKind::Validation,
                    &[&place(&folder, "1", 73), "unlucky"],
                );
            }
        }
    }
}

/// Row 7 of 20 is `odd`. With this seed it is not the first of its batch.
fn error_of_odd_row<T: Field>(usual: T, odd: T) -> (Error, String) {
    let folder = tempdir().unwrap();
    let mut rows = vec![usual; 20];
    rows[7] = odd;
    write_groups(
        &folder.path().join("data"),
        Format::Parquet,
        3,
        &Columns::declared().unwrap(),
        &rows,
    );
    let batches = Reader::<T>::open(folder.path())
        .unwrap()
        .shuffle(20, 1)
        .batches()
        .unwrap();
    (errors(batches).remove(0), place(&folder, "data", 7))
}

#[test]
fn a_row_that_differs_from_its_batch_is_named() {
    let (error, place) = error_of_odd_row(tokens(2), tokens(3));
    assert_says(
        &error,
        ErrorKind::Shape,
        &[&place, "Tokens.ids: expected shape [2]"],
    );

    let (error, place) = error_of_odd_row(Some(1u8), None);
    assert_says(&error, ErrorKind::Structure, &[&place, "found null"]);

    let sparse = SparseTensor::new([[0]], Tensor::from([1u8]), [3]).unwrap();
    let (error, place) = error_of_odd_row((sparse.clone(), 1u8), (sparse, 2));
    assert_says(&error, ErrorKind::Static, &[&place]);
}

#[test]
fn statics_must_agree_across_files_that_store_them_in_other_types() {
    let folder = tempdir().unwrap();
    let write = |name: &str, column: ArrayRef| {
        write_table(
            &folder.path().join(name),
            &table([("value", column)]),
            Stored::Ipc,
        );
    };
    let batch = || {
        Reader::<String>::open(folder.path())
            .unwrap()
            .shuffle(9, 1)
            .batches()
            .unwrap()
            .next()
            .unwrap()
    };
    write("a", Arc::new(StringArray::from(vec!["en"])));
    write("b", Arc::new(LargeStringArray::from(vec!["en"])));
    assert_eq!(batch().unwrap(), "en");
    write("b", Arc::new(LargeStringArray::from(vec!["fr"])));
    let error = batch().unwrap_err();
    assert_says(
        &error,
        ErrorKind::Static,
        &[": row 0: ", "\"en\"", "\"fr\""],
    );
    assert!(
        error
            .to_string()
            .starts_with(folder.path().to_str().unwrap()),
        "{error}"
    );
}

#[test]
fn a_damaged_file_is_named_and_the_others_are_read() {
    for format in FORMATS {
        let folder = counting(format, 3, 50, 20);
        let path = folder.path().join("1");
        fs::write(&path, &fs::read(&path).unwrap()[..30]).unwrap();
        let reader = || {
            Reader::<Tensor<i64>>::open(folder.path())
                .unwrap()
                .shuffle(16, 2)
                .batch_size(8)
        };
        let all = [
            Vec::from_iter(reader().rows().unwrap()),
            Vec::from_iter(reader().batches().unwrap()),
        ];
        for values in all {
            let mut found = Vec::from_iter(
                values
                    .iter()
                    .flatten()
                    .flat_map(|value| value.as_slice().to_vec()),
            );
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter((0..50).chain(100..150)));
            let errors = errors(values.into_iter());
            assert_eq!(errors.len(), 1);
            assert_says(
                &errors[0],
                ErrorKind::Format,
                &[&format!("{}: ", path.display())],
            );
        }
    }
}

#[test]
fn files_still_count_time_in_one_unit() {
    let folder = tempdir().unwrap();
    let seconds: ArrayRef = Arc::new(TimestampSecondArray::from(vec![1]));
    let micros: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![1]));
    for (name, column) in [("a", seconds), ("b", micros)] {
        write_table(
            &folder.path().join(name),
            &table([("value", column)]),
            Stored::Ipc,
        );
    }
    let errors = errors(
        Reader::<i64>::open(folder.path())
            .unwrap()
            .shuffle(5, 1)
            .rows()
            .unwrap(),
    );
    assert_says(&errors[0], ErrorKind::DType, &["as in an earlier file"]);
}
