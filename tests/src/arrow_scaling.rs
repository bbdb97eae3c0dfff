//! Each kind of column in each file format, with any number of rows. A benchmark compares the time of
//! reading them, and a test the bytes that are allocated.

use std::collections::BTreeMap;
use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{Field as ArrowField, FieldRef};
use extype::arrow::{Columns, Reader};
use extype::{DType, Field, RaggedTensor, SparseTensor, Tensor, TensorSpec, shape};
use parquet::arrow::ArrowWriter;

/// Small, so that any cost of a batch that follows the whole file shows.
const BATCH_SIZE: usize = 32;

/// The items in each list.
const WIDTH: usize = 8;

/// Takes a kind of column, a file format, and a function that reads that file once.
pub type Measure<'a> = &'a mut dyn FnMut(&'static str, &'static str, &dyn Fn());

/// Writes each file into `folder`, as one record batch or row group, and hands it to `measure`.
pub fn readers(rows: usize, folder: &Path, measure: Measure<'_>) {
    let mut files = Files {
        rows,
        folder,
        measure,
    };
    let items = rows * WIDTH;
    files.batches::<Tensor<i32>>("numbers", numbers(rows));
    files.batches::<Tensor<i64>>(
        "timestamps",
        Arc::new(TimestampMillisecondArray::from_value(1, rows)),
    );
    files.batches::<Tensor<String>>("strings", words(rows));
    files.batches::<String>(
        "a static string",
        Arc::new(StringArray::new_repeated("en", rows)),
    );
    files.batches::<Tensor<u8>>("binary", binary(rows));

    let fixed = FixedSizeListArray::new(item(&numbers(0)), WIDTH as i32, numbers(items), None);
    files.batches::<Tensor<i32>>("fixed-size lists", Arc::new(fixed));
    files.batches::<Tensor<i32>>("lists of numbers", lists(numbers(items)));
    files.batches::<Tensor<bool>>(
        "lists of bools",
        lists(Arc::new(BooleanArray::from(vec![true; items]))),
    );
    files.batches::<Tensor<String>>("lists of strings", lists(words(items)));
    files.batches::<Tensor<u8>>("lists of binary", lists(binary(items)));
    files.batches::<Tensor<String>>("lists of lists", lists(lists(words(items * WIDTH))));
    files.batches::<RaggedTensor<String>>("ragged", lists(words(items)));
    files.rows::<Option<Vec<String>>>("lists with nulls", every_other_list(words(items)));

    let keys = Int32Array::from_iter_values(0..items as i32);
    let dictionary = DictionaryArray::new(keys, words(items));
    files.batches::<Tensor<String>>("lists of a dictionary", lists(Arc::new(dictionary)));
    let ends = Int32Array::from_iter_values((1..=rows).map(|row| (row * WIDTH) as i32));
    let runs = RunArray::<Int32Type>::try_new(&ends, &words(rows)).unwrap();
    files.batches::<Tensor<String>>("lists of runs", lists(Arc::new(runs)));
    let views = StringViewArray::from_iter_values((0..items).map(word));
    files.batches::<Tensor<String>>("lists of string views", lists(Arc::new(views)));
    let starts = (0..rows).rev().map(|row| (row * WIDTH) as i32).collect();
    let sizes = vec![WIDTH as i32; rows].into();
    let views = ListViewArray::new(item(&words(0)), starts, sizes, words(items), None);
    files.batches::<Tensor<String>>("list views", Arc::new(views));

    let flags = Tensor::from([true; WIDTH]);
    let columns = Columns::new(&TensorSpec::new(DType::Bool, shape![_])).unwrap();
    files.own("variable shapes", &columns, flags.clone());
    let sparse = SparseTensor::from_dense(&flags).unwrap();
    files.own("sparse", &Columns::declared().unwrap(), sparse);
    let map = BTreeMap::from([(word(0), (1, word(1))), (word(2), (3, word(3)))]);
    files.own("maps of structs", &Columns::declared().unwrap(), map);
}

struct Files<'a> {
    rows: usize,
    folder: &'a Path,
    measure: Measure<'a>,
}

impl Files<'_> {
    fn batches<T: Field>(&mut self, kind: &'static str, column: ArrayRef) {
        self.both_formats(kind, &table(column), read_batches::<T>);
    }

    fn rows<T: Field>(&mut self, kind: &'static str, column: ArrayRef) {
        self.both_formats(kind, &table(column), read_rows::<T>);
    }

    /// A column as extype writes it.
    fn own<T: Field>(&mut self, kind: &'static str, columns: &Columns<T>, row: T) {
        let table = columns
            .to_record_batch(std::iter::repeat_n(&row, self.rows))
            .unwrap();
        self.both_formats(kind, &table, read_batches::<T>);
    }

    fn both_formats(&mut self, kind: &'static str, table: &RecordBatch, read: fn(&Path, usize)) {
        let path = self.folder.join("scaling");
        let mut writer =
            FileWriter::try_new(File::create(&path).unwrap(), &table.schema()).unwrap();
        writer.write(table).unwrap();
        writer.finish().unwrap();
        (self.measure)(kind, "IPC", &|| read(&path, self.rows));

        let mut writer =
            ArrowWriter::try_new(File::create(&path).unwrap(), table.schema(), None).unwrap();
        writer.write(table).unwrap();
        writer.close().unwrap();
        (self.measure)(kind, "Parquet", &|| read(&path, self.rows));
    }
}

fn read_batches<T: Field>(path: &Path, rows: usize) {
    let batches = Reader::<T>::open(path)
        .unwrap()
        .batch_size(BATCH_SIZE)
        .batches()
        .unwrap();
    assert_eq!(
        batches.map(Result::unwrap).map(black_box).count(),
        rows.div_ceil(BATCH_SIZE)
    );
}

fn read_rows<T: Field>(path: &Path, rows: usize) {
    let values = Reader::<T>::open(path)
        .unwrap()
        .batch_size(BATCH_SIZE)
        .rows()
        .unwrap();
    assert_eq!(values.map(Result::unwrap).map(black_box).count(), rows);
}

fn table(column: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter([("value", column)]).unwrap()
}

fn numbers(count: usize) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(0..count as i32))
}

/// Too long to lie inside a view.
fn word(index: usize) -> String {
    format!("word{index:012}")
}

fn words(count: usize) -> ArrayRef {
    Arc::new(StringArray::from_iter_values((0..count).map(word)))
}

fn binary(count: usize) -> ArrayRef {
    Arc::new(BinaryArray::from_iter_values((0..count).map(word)))
}

fn item(items: &ArrayRef) -> FieldRef {
    ArrowField::new_list_field(items.data_type().clone(), true).into()
}

fn offsets(items: &ArrayRef) -> OffsetBuffer<i32> {
    OffsetBuffer::from_repeated_length(WIDTH, items.len() / WIDTH)
}

fn lists(items: ArrayRef) -> ArrayRef {
    Arc::new(ListArray::new(item(&items), offsets(&items), items, None))
}

fn every_other_list(items: ArrayRef) -> ArrayRef {
    let valid: NullBuffer = (0..items.len() / WIDTH).map(|row| row % 2 == 0).collect();
    Arc::new(ListArray::new(
        item(&items),
        offsets(&items),
        items,
        Some(valid),
    ))
}
