//! Tensors in the less usual layouts that a reader takes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use extype::arrow::{Columns, Reader, Writer, batch_from_record_batch, from_record_batch};
use extype::{DType, ErrorKind, ExtensionType, RaggedSpec, RaggedTensor, Tensor, shape};

use crate::foreign::{fixed, floats, item, lists};
use crate::types::*;

type T = Tensor<f32>;

fn column(array: ArrayRef) -> RecordBatch {
    table([("value", array)])
}

fn structure(children: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> ArrayRef {
    Arc::new(StructArray::from(table(children)))
}

fn integers(values: &[i32]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn extension(array: &ArrayRef, name: &str, metadata: &str) -> Field {
    Field::new("value", array.data_type().clone(), true).with_metadata(HashMap::from([
        (
            "ARROW:extension:name".to_owned(),
            format!("arrow.{name}_shape_tensor"),
        ),
        ("ARROW:extension:metadata".to_owned(), metadata.to_owned()),
    ]))
}

#[test]
fn lists_of_fixed_shape_tensors_keep_that_shape_when_empty() {
    let blocks = lists(&[6, 6], floats(12));
    let field = extension(&blocks, "fixed", r#"{"shape":[2,3]}"#);
    let rows: ArrayRef = Arc::new(ListArray::new(
        field.into(),
        OffsetBuffer::from_lengths([0, 2]),
        blocks,
        None,
    ));
    let dense = from_record_batch::<T>(&column(rows.clone())).unwrap();
    assert_eq!([dense[0].dims(), dense[1].dims()], [[0, 2, 3], [2, 2, 3]]);
    let nested = from_record_batch::<T>(
        &column(lists(&[0, 2], lists(&[1, 0], rows.slice(1, 1)))).slice(0, 1),
    );
    assert_eq!(nested.unwrap()[0].dims(), [0, 0, 0, 2, 3]);
    let ragged = batch_from_record_batch::<RaggedTensor<f32>>(&column(rows)).unwrap();
    assert_eq!(
        (ragged.row_splits(), ragged.values().dims()),
        (&[0, 0, 2][..], &[2, 2, 3][..])
    );
}

#[test]
fn a_row_spec_gives_the_ragged_rank_and_the_number_of_rows() {
    let values = RaggedTensor::<f32>::from_rows([[1.0, 2.0], [3.0, 4.0]]).unwrap();
    let row = RaggedTensor::from_row_lengths(values.clone(), [2, 0]).unwrap();
    let mut bytes = Vec::new();
    let mut writer =
        Writer::ipc_stream(&mut bytes, &Columns::new(&extype::spec_of(&row)).unwrap()).unwrap();
    writer.write(&row).unwrap();
    writer.finish().unwrap();
    let read = |shape, rank| {
        let reader = Reader::<RaggedTensor<f32>>::ipc_stream(&bytes[..]);
        reader
            .row_spec(RaggedSpec::new(DType::F32, shape, rank))
            .rows()
            .unwrap()
            .next()
            .unwrap()
    };
    assert_eq!(read(shape![2, _, _], 2).unwrap(), row);
    let dense_inside = RaggedTensor::from_row_lengths(values.to_tensor().unwrap(), [2, 0]).unwrap();
    assert_eq!(read(shape![2, _, _], 1).unwrap(), dense_inside);
    assert_fails(
        read(shape![3, _, _], 2),
        ErrorKind::Shape,
        "row 0: expected shape [3, _, _], found [2, _, _]",
    );
    let message = "row 0: expected ragged rank 3, found lists that give at most 2";
    assert_fails(read(shape![..], 3), ErrorKind::Shape, message);
}

#[test]
fn rows_of_a_batch_are_each_held_to_the_first() {
    let differs = |first, found| {
        format!(
            "row 2: expected {first}, as in the first row of the batch, found {found}; pad them with `Reader::padded`, or read rows one by one where they differ"
        )
    };
    let uneven = column(lists(&[1; 3], lists(&[2, 2, 3], floats(7))));
    assert_fails(
        batch_from_record_batch::<T>(&uneven),
        ErrorKind::Shape,
        &differs("2 on axis 1", "3"),
    );

    let variable = |lengths, sizes: &[i32]| {
        let data = lists(lengths, floats(lengths.iter().sum()));
        batch_from_record_batch::<T>(&column(structure([
            ("data", data),
            ("shape", fixed(2, integers(sizes))),
        ])))
    };
    assert_fails(
        variable(&[6; 3], &[2, 3, 2, 3, 3, 2]),
        ErrorKind::Shape,
        &differs("shape [2, 3]", "shape [3, 2]"),
    );
    let message = "row 1: expected 6 elements for shape [2, 3], found 5";
    assert_fails(
        variable(&[6, 5, 7], &[2, 3, 2, 3, 2, 3]),
        ErrorKind::Shape,
        message,
    );
}

#[test]
fn a_variable_shape_is_checked_before_it_is_used() {
    let read = |data, sizes, metadata| {
        let array = structure([("data", data), ("shape", fixed(2, sizes))]);
        let schema = arrow_schema::Schema::new(vec![extension(&array, "variable", metadata)]);
        batch_from_record_batch::<T>(&RecordBatch::try_new(schema.into(), vec![array]).unwrap())
    };
    let flat = || lists(&[6], floats(6));
    let transposed = read(flat(), integers(&[2, 3]), r#"{"permutation":[1,0]}"#).unwrap();
    assert_eq!(
        transposed,
        Tensor::from([[[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]])
    );
    let message = "row 0: expected a permutation of 2 axes, found one of 3";
    assert_fails(
        read(flat(), integers(&[2, 3]), r#"{"permutation":[2,1,0]}"#),
        ErrorKind::Format,
        message,
    );
    let nested = read(lists(&[2], fixed(3, floats(6))), integers(&[2, 3]), "{}").unwrap_err();
    assert!(
        nested
            .to_string()
            .contains("expected a tensor whose data is a flat list"),
        "{nested}"
    );

    let hidden_null = Int32Array::new(
        vec![2, 3, 2, 3].into(),
        Some(vec![true, true, true, false].into()),
    );
    let two = read(lists(&[6, 6], floats(12)), Arc::new(hidden_null), "{}");
    assert_fails(two, ErrorKind::Shape, "row 1: expected a size, found null");
}

#[test]
fn a_flat_list_under_a_size_of_zero_leaves_the_shape_open() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Nothing {
        #[extype(shape = [n, 0])]
        value: T,
    }
    let message = "row 0: Nothing.value: a flat list of 0 elements does not tell the sizes of [_, 0]; declare all but one, or if the first axis is the batch, write it as `batch @ ..`";
    assert_fails(
        from_record_batch::<Nothing>(&column(lists(&[0], floats(0)))),
        ErrorKind::Shape,
        message,
    );
}

#[test]
fn large_views_and_unsigned_statics_are_read() {
    let view = LargeListViewArray::new(
        item(&floats(3)),
        vec![1].into(),
        vec![2].into(),
        floats(3),
        None,
    );
    assert_eq!(
        from_record_batch::<T>(&column(Arc::new(view))).unwrap(),
        [Tensor::from([1.0, 2.0])]
    );
    assert_eq!(
        from_record_batch::<u8>(&column(Arc::new(UInt32Array::from(vec![7])))).unwrap(),
        [7]
    );
}

#[test]
fn a_list_of_pairs_is_a_map_in_either_order() {
    let read = |keys: Int32Array| {
        let pairs = structure([("value", integers(&[5])), ("key", Arc::new(keys) as _)]);
        from_record_batch::<BTreeMap<u8, u8>>(&column(lists(&[1], pairs)))
    };
    assert_eq!(read(vec![1].into()).unwrap(), [[(1, 5)].into()]);
    assert_fails(
        read(vec![None].into()),
        ErrorKind::Structure,
        "row 0: expected a key, found null",
    );
}

#[test]
fn a_default_never_replaces_a_column_that_is_there() {
    #[derive(Clone, Debug, Default, ExtensionType)]
    struct Inner {
        #[extype(default)]
        a: u8,
        #[extype(default)]
        b: u8,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Outer {
        #[extype(flatten, default = Inner { a: 8, b: 8 })]
        flat: Inner,
        #[extype(default = Inner { a: 9, b: 9 })]
        nested: Inner,
    }
    let read =
        |nested| from_record_batch::<Outer>(&table([("a", integers(&[1])), ("nested", nested)]));
    let expected = Outer {
        flat: Inner { a: 1, b: 0 },
        nested: Inner::default(),
    };
    assert_eq!(
        read(structure([("other", integers(&[1]))])).unwrap(),
        [expected]
    );
    let message = "row 0: Outer.nested: expected a struct, found Int32";
    assert_fails(read(integers(&[1])), ErrorKind::Structure, message);
}

#[test]
fn a_row_that_its_columns_cannot_hold_is_refused() {
    let spec = RaggedSpec::new(DType::I8, shape![_, _, 2], 1);
    let columns = Columns::<RaggedTensor<i8>>::new(&spec).unwrap();
    let row = |values: Tensor<i8>| RaggedTensor::from_row_lengths(values, [1]).unwrap();
    assert!(columns.to_record_batch([&row([[1, 2]].into())]).is_ok());
    for wrong in [row([[1, 2, 3]].into()), row([1].into())] {
        assert_eq!(
            columns.to_record_batch([&wrong]).unwrap_err().kind(),
            ErrorKind::Shape
        );
    }
}
