//! The types and helpers that these tests share.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::File;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::FileWriter;
use extype::arrow::{Columns, Reader, Writer};
use extype::{
    DType, Error, ErrorKind, ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor,
    TensorShape, f16, shape,
};
use parquet::arrow::ArrowWriter;

#[derive(Clone, Debug, ExtensionType)]
pub struct Image {
    #[extype(shape = [batch @ ..])]
    id: Tensor<i64>,
    #[extype(shape = [batch @ .., 2, 3])]
    pixels: Tensor<f32>,
    camera: String,
}

/// A list that is the same for every row of a batch.
#[derive(Clone, Debug, ExtensionType)]
pub struct Whole<T: Field> {
    #[extype(shared)]
    value: T,
}

pub fn image(id: i64) -> Image {
    let pixels =
        Tensor::from_vec((0..6).map(|at| (id * 10 + at) as f32).collect(), [2, 3]).unwrap();
    Image::new(Tensor::scalar(id), pixels, "left".into()).unwrap()
}

pub fn images(ids: std::ops::Range<i64>) -> Vec<Image> {
    ids.map(image).collect()
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
}

pub fn tokens(len: usize) -> Tokens {
    Tokens::new(
        (0..len as i64).collect(),
        (0..len).map(|at| at % 2 == 0).collect(),
    )
    .unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Label {
    Unknown,
    Class(u16),
    Maybe(Option<String>),
    Region { tokens: Tokens, score: f32 },
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Split {
    Train,
    Test,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Origin {
    site: char,
    #[extype(rename = "größe \"x\".y")]
    size: usize,
}

/// One field of each kind. The version 1 fixtures hold its rows, so only the steps of the changelog change it.
#[derive(Clone, Debug, ExtensionType)]
pub struct Everything {
    #[extype(dims(batch))]
    image: Image,
    #[extype(dims(batch))]
    tokens: Option<Tokens>,
    #[extype(shape = [batch @ .., 2])]
    corner: Option<Tensor<f16>>,
    #[extype(shape = [batch @ .., words])]
    text: Tensor<String>,
    #[extype(shape = [batch @ .., _, 2])]
    points: Vec<Tensor<u8>>,
    #[extype(shape = [batch @ .., _, _, 2])]
    strokes: RaggedTensor<i32>,
    hits: SparseTensor<f64>,
    weights: BTreeMap<String, f64>,
    #[extype(shared)]
    by_layer: BTreeMap<i8, Vec<bool>>,
    #[extype(dims(batch))]
    label: Label,
    split: Split,
    pair: (i32, DType),
    twice: Option<Option<i64>>,
    flag: Option<()>,
    shape: TensorShape,
    #[extype(flatten)]
    origin: Origin,
    unit: (),
    #[extype(opaque, default)]
    note: std::time::Duration,
}

pub fn everything(row: usize) -> Everything {
    let number = row as i32;
    let values = Tensor::from_vec((0..2 * number + 2).collect(), [row + 1, 2]).unwrap();
    EverythingFields {
        image: image(row as i64),
        tokens: (row % 3 != 1).then(|| tokens(row)),
        corner: row
            .is_multiple_of(2)
            .then(|| Tensor::from([f16::from_f32(row as f32), f16::ONE])),
        text: ["é", "", "b"][..row % 4]
            .iter()
            .map(|&word| word.to_owned())
            .collect(),
        points: (0..row % 3)
            .map(|len| Tensor::from_vec(vec![200; len * 2], [len, 2]).unwrap())
            .collect(),
        strokes: RaggedTensor::from_row_lengths(values, [row as i64, 0, 1]).unwrap(),
        hits: match row % 2 {
            0 => SparseTensor::new([[0, 1], [2, 0]], Tensor::from([0.5, row as f64]), [3, 2])
                .unwrap(),
            _ => SparseTensor::from_dense(&Tensor::zeros([3, 2]).unwrap()).unwrap(),
        },
        weights: (0..row % 3)
            .map(|at| (format!("k.\"{at}\""), at as f64 / 2.0))
            .collect(),
        by_layer: [(-1, vec![true; row % 2]), (3, vec![])].into(),
        label: match row % 5 {
            0 => Label::Unknown,
            1 => Label::Class(40_000),
            2 => Label::Maybe(None),
            3 => Label::Maybe(Some("cat".into())),
            _ => Label::Region {
                tokens: tokens(2),
                score: 0.25,
            },
        },
        split: if row < 2 { Split::Train } else { Split::Test },
        pair: (-number, DType::BF16),
        twice: [None, Some(None), Some(Some(7))][row % 3],
        flag: (row == 1).then_some(()),
        shape: [shape![..], shape![], shape![2, _]][row % 3].clone(),
        origin: Origin::new('ß', row).unwrap(),
        unit: (),
        note: <_>::default(),
    }
    .build()
    .unwrap()
}

pub fn every_row() -> Vec<Everything> {
    (0..6).map(everything).collect()
}

pub fn table(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap()
}

pub fn write_all<T: Field>(mut writer: Writer<'_, T>, rows: &[T]) {
    rows.iter().for_each(|row| writer.write(row).unwrap());
    writer.finish().unwrap();
}

pub fn write_parquet<T: Field>(path: impl AsRef<Path>, rows: &[T]) {
    write_all(
        Writer::parquet(path, &Columns::declared().unwrap()).unwrap(),
        rows,
    );
}

pub fn read<T: Field>(path: impl AsRef<Path>) -> Result<Vec<T>> {
    Reader::open(path)?.rows()?.collect()
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (kind, message));
}

#[track_caller]
pub fn assert_says(error: &Error, kind: ErrorKind, phrases: &[&str]) {
    let message = error.to_string();
    assert!(
        error.kind() == kind && phrases.iter().all(|phrase| message.contains(phrase)),
        "{error:?}"
    );
}

#[derive(Clone, Debug, ExtensionType)]
pub struct X<T: Field> {
    x: T,
}

/// The column `x`.
pub fn column<T: Field>(path: impl AsRef<Path>) -> Result<Vec<T>> {
    Ok(read::<X<T>>(path)?.into_iter().map(|row| row.x).collect())
}

#[derive(Clone, Copy)]
pub enum Stored {
    Ipc,
    Parquet,
}

/// Writes `table` as it is, in one record batch or row group.
pub fn write_table(path: &Path, table: &RecordBatch, stored: Stored) {
    let file = File::create(path).unwrap();
    match stored {
        Stored::Ipc => {
            let mut writer = FileWriter::try_new(file, &table.schema()).unwrap();
            writer.write(table).unwrap();
            writer.finish().unwrap();
        }
        Stored::Parquet => {
            let mut writer = ArrowWriter::try_new(file, table.schema(), None).unwrap();
            writer.write(table).unwrap();
            writer.close().unwrap();
        }
    }
}
