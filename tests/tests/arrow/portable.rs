//! `Columns::portable`: what it writes, that it reads back, and the shapes that it refuses.

use std::fmt::Debug;
use std::path::Path;

use arrow_schema::DataType;
use extype::arrow::{self, Columns, Reader, Writer};
use extype::{
    ErrorKind, ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor, batch, bf16, f16,
    spec_of,
};
use tempfile::NamedTempFile;

use crate::types::*;

pub fn portable<T: Field>() -> Columns<T> {
    Columns::declared().unwrap().portable().unwrap()
}

pub fn read_cast<T: Field>(path: impl AsRef<Path>) -> Vec<T> {
    Reader::open(path)
        .unwrap()
        .cast()
        .rows()
        .unwrap()
        .collect::<Result<_>>()
        .unwrap()
}

#[track_caller]
fn comes_back<T: Field + PartialEq + Debug>(columns: &Columns<T>, rows: &[T]) {
    let file = NamedTempFile::new().unwrap();
    for start in [Writer::parquet, Writer::ipc_file] {
        write_all(start(file.path(), columns).unwrap(), rows);
        assert_eq!(read_cast::<T>(file.path()), rows);
    }
}

fn is_plain(field: &arrow_schema::Field) -> bool {
    field.metadata().is_empty()
        && match field.data_type() {
            DataType::List(item) => is_plain(item),
            DataType::Struct(fields) => fields.iter().all(|field| is_plain(field)),
            other => !other.is_nested() && *other != DataType::Float16,
        }
}

#[test]
fn every_kind_of_field_is_plain_and_comes_back() {
    let all_plain = |columns: Columns<Everything>| {
        columns
            .schema()
            .fields()
            .iter()
            .all(|field| is_plain(field))
    };
    assert!(all_plain(portable()) && !all_plain(Columns::declared().unwrap()));
    comes_back(&portable(), &every_row());
}

#[test]
fn only_short_floats_need_a_cast() {
    let table = portable().to_record_batch(&images(0..3)).unwrap();
    assert_eq!(
        arrow::from_record_batch::<Image>(&table).unwrap(),
        images(0..3)
    );

    let file = NamedTempFile::new().unwrap();
    write_all(
        Writer::parquet(file.path(), &portable()).unwrap(),
        &every_row(),
    );
    let message = "Everything.corner: expected dtype f16, found f32; `Reader::cast` converts it";
    assert_says(
        &read::<Everything>(file.path()).unwrap_err(),
        ErrorKind::DType,
        &[message],
    );
}

#[test]
fn every_short_float_keeps_its_value() {
    let halves: Tensor<f16> = (0..=u16::MAX)
        .map(f16::from_bits)
        .filter(|x| !x.is_nan())
        .collect();
    let brains: Tensor<bf16> = (0..=u16::MAX)
        .map(bf16::from_bits)
        .filter(|x| !x.is_nan())
        .collect();
    let few = brains.slice(1..4).unwrap();
    let ragged = RaggedTensor::from_row_lengths(few.clone(), [1, 2]).unwrap();
    let row = (
        halves,
        brains,
        (
            Tensor::scalar(bf16::MAX),
            ragged,
            SparseTensor::from_dense(&few).unwrap(),
        ),
    );
    comes_back(
        &Columns::new(&spec_of(&row)).unwrap().portable().unwrap(),
        &[row],
    );
}

#[test]
fn bf16_is_refused_unless_the_columns_are_portable() {
    let row = X::new(Tensor::from([bf16::ONE])).unwrap();
    let columns = Columns::<X<Tensor<bf16>>>::new(&row.spec()).unwrap();
    let file = NamedTempFile::new().unwrap();
    for error in [
        columns.to_record_batch([&row]).unwrap_err(),
        columns
            .batch_to_record_batch(&batch::stack([&row]).unwrap())
            .unwrap_err(),
        Writer::parquet(file.path(), &columns).unwrap_err(),
        Writer::ipc_stream(Vec::new(), &columns).unwrap_err(),
        arrow::to_record_batch([&row]).unwrap_err(),
    ] {
        assert_says(
            &error,
            ErrorKind::Unsupported,
            &["X.x: Arrow has no type for bf16", "`Columns::portable`"],
        );
    }
    comes_back(&columns.portable().unwrap(), &[row]);
}

#[test]
fn a_batch_is_written_as_its_rows_are() {
    let rows = [0, 1, 2].map(|id| {
        (
            image(id),
            Some(tokens(2)),
            vec![image(id + 3), image(id + 6)],
            None::<Tokens>,
        )
    });
    let whole = batch::stack(&rows).unwrap();
    let table = portable().batch_to_record_batch(&whole).unwrap();
    assert_eq!(table, portable().to_record_batch(&rows).unwrap());
    assert_eq!(arrow::batch_from_record_batch(&table).ok(), Some(whole));

    let cubes = Tensor::from_vec((0..24).collect(), [2, 3, 4]).unwrap();
    let columns = Columns::for_batches(&spec_of(&cubes))
        .unwrap()
        .portable()
        .unwrap();
    let table = columns.batch_to_record_batch(&cubes).unwrap();
    assert_eq!(arrow::batch_from_record_batch(&table).ok(), Some(cubes));
}

#[derive(Clone, Debug, ExtensionType)]
struct Open {
    #[extype(shape = [batch @ .., _, _, _])]
    cube: Tensor<u8>,
}

#[derive(Clone, Debug, ExtensionType)]
struct LastSized {
    #[extype(shape = [batch @ .., _, _, 2])]
    cube: Tensor<u8>,
}

#[test]
fn an_empty_shape_comes_back_or_is_refused() {
    let mut kept = Vec::new();
    for dims in (0..8).map(|bits| [bits & 4, bits & 2, bits & 1]) {
        let row = Open::new(Tensor::zeros(dims).unwrap()).unwrap();
        // A spec is not stored, so it keeps no size.
        let exact = Columns::new(&row.spec()).unwrap().portable().unwrap();
        let outcomes = [
            portable().to_record_batch([&row]),
            exact.to_record_batch([&row]),
            portable().batch_to_record_batch(&batch::stack([&row]).unwrap()),
        ];
        for outcome in outcomes {
            match outcome {
                Ok(table) => {
                    assert_eq!(arrow::from_record_batch::<Open>(&table).unwrap()[0], row);
                    kept.push(dims);
                }
                Err(error) => assert_says(
                    &error,
                    ErrorKind::Shape,
                    &["Open.cube: portable lists would lose"],
                ),
            }
        }
    }
    assert_eq!(
        kept,
        [[0, 0, 0], [4, 0, 0], [4, 2, 0], [4, 2, 1]]
            .map(|dims| [dims; 3])
            .concat()
    );
    comes_back(
        &portable(),
        &[[0, 0, 2], [3, 0, 2]].map(|dims| LastSized::new(Tensor::zeros(dims).unwrap()).unwrap()),
    );
}

#[test]
fn a_refused_row_leaves_the_writer_as_it_was() {
    let [good, bad] =
        [[1, 2, 3], [0, 2, 3]].map(|dims| Open::new(Tensor::zeros(dims).unwrap()).unwrap());
    let file = NamedTempFile::new().unwrap();
    let mut writer = Writer::parquet(file.path(), &portable()).unwrap();
    writer.write(&good).unwrap();
    assert_says(
        &writer.write(&bad).unwrap_err(),
        ErrorKind::Shape,
        &["row 1: ", "axis 1 of the empty shape [0, 2, 3]"],
    );
    writer
        .write_batch(&Open::new(Tensor::zeros([0, 0, 2, 3]).unwrap()).unwrap())
        .unwrap();
    writer.finish().unwrap();
    assert_eq!(read::<Open>(file.path()).unwrap(), [good]);
}

#[test]
fn a_ragged_tensors_dense_axis_must_be_declared() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Declared {
        #[extype(shape = [batch @ .., _, _, 2, 3])]
        lines: RaggedTensor<u8>,
    }
    let values = Tensor::from_vec((0..18).collect(), [3, 2, 3]).unwrap();
    let lines = RaggedTensor::from_row_lengths(values, [2, 0, 1]).unwrap();
    let refusal = Columns::<RaggedTensor<u8>>::new(&spec_of(&lines))
        .unwrap()
        .portable()
        .unwrap_err();
    assert_says(
        &refusal,
        ErrorKind::Shape,
        &["would make the dense axis 2", "the field's `shape`"],
    );
    comes_back(&portable(), &[Declared::new(lines).unwrap()]);
}

#[test]
fn the_rank_is_limited() {
    let [highest, higher] = [16, 17].map(|rank| Tensor::<u8>::zeros(vec![1; rank]).unwrap());
    let columns = |tensor| {
        Columns::<Tensor<u8>>::new(&spec_of(tensor))
            .unwrap()
            .portable()
    };
    comes_back(&columns(&highest).unwrap(), std::slice::from_ref(&highest));
    assert_eq!(columns(&higher).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_narrow_float_that_only_the_spec_gives_is_refused() {
    let half = extype::DynTensor::from(Tensor::from([extype::f16::ONE]));
    let portable = |tensor| Columns::<extype::DynTensor>::new(&extype::spec_of(tensor))?.portable();
    assert_says(
        &portable(&half).unwrap_err(),
        ErrorKind::DType,
        &["cast it to f32 first"],
    );
    portable(&half.cast(extype::DType::F32).unwrap()).unwrap();
}
