//! Record batches as other tools make them, right and wrong.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type, Int32Type};
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{Field, Schema};
use extype::arrow::{batch_from_record_batch, from_record_batch};
use extype::{ErrorKind, ExtensionType, RaggedTensor, Tensor, batch};

use crate::types::*;

pub fn item(items: &ArrayRef) -> Arc<Field> {
    Field::new("element", items.data_type().clone(), true).into()
}

pub fn lists(lengths: &[usize], items: ArrayRef) -> ArrayRef {
    Arc::new(ListArray::new(
        item(&items),
        OffsetBuffer::from_lengths(lengths.to_vec()),
        items,
        None,
    ))
}

pub fn fixed(size: i32, items: ArrayRef) -> ArrayRef {
    Arc::new(FixedSizeListArray::new(item(&items), size, items, None))
}

pub fn floats(count: usize) -> ArrayRef {
    Arc::new(Float32Array::from_iter_values(
        (0..count).map(|at| (at / 6 * 10 + at % 6) as f32),
    ))
}

/// Two images, but for the one column that is replaced.
fn two_images(name: &'static str, array: ArrayRef) -> RecordBatch {
    let usual: [(_, ArrayRef); 4] = [
        ("camera", Arc::new(StringArray::from(vec!["left"; 2]))),
        ("extra", Arc::new(Date32Array::new_null(2))),
        ("pixels", lists(&[6, 6], floats(12))),
        ("id", Arc::new(Int64Array::from(vec![0, 1]))),
    ];
    table(
        usual
            .into_iter()
            .filter(|&(own, _)| own != name)
            .chain([(name, array)]),
    )
}

fn as_tensor(table: RecordBatch, metadata: &str) -> RecordBatch {
    let mut fields = Vec::from_iter(
        table
            .schema()
            .fields()
            .iter()
            .map(|field| Field::clone(field)),
    );
    fields.last_mut().unwrap().set_metadata(HashMap::from([
        (
            "ARROW:extension:name".to_owned(),
            "arrow.fixed_shape_tensor".to_owned(),
        ),
        ("ARROW:extension:metadata".to_owned(), metadata.to_owned()),
    ]));
    RecordBatch::try_new(Schema::new(fields).into(), table.columns().to_vec()).unwrap()
}

#[track_caller]
fn assert_images(table: &RecordBatch) {
    assert_eq!(from_record_batch::<Image>(table).unwrap(), images(0..2));
    assert_eq!(
        from_record_batch::<Image>(&table.slice(1, 1)).unwrap(),
        images(1..2)
    );
    assert_eq!(
        batch_from_record_batch::<Image>(table).unwrap(),
        batch::stack(&images(0..2)).unwrap()
    );
}

/// As a row and as a batch.
#[track_caller]
fn assert_refused(table: RecordBatch, kind: ErrorKind, message: &str) {
    assert_fails(from_record_batch::<Image>(&table), kind, message);
    assert_fails(batch_from_record_batch::<Image>(&table), kind, message);
}

#[test]
fn any_kind_of_list_holds_a_tensor() {
    let items = floats(12);
    let large = LargeListArray::new(
        item(&items),
        OffsetBuffer::from_lengths([6, 6]),
        items.clone(),
        None,
    );
    let backwards: ArrayRef = Arc::new(Float32Array::from_iter_values(
        [10, 0].iter().flat_map(|&x| x..x + 6).map(|x| x as f32),
    ));
    let view = ListViewArray::new(
        item(&items),
        vec![6, 0].into(),
        vec![6, 6].into(),
        backwards,
        None,
    );
    let coded = DictionaryArray::<Int8Type>::new(Int8Array::from_iter_values(0..12), items.clone());
    for pixels in [
        fixed(6, items.clone()),
        fixed(2, fixed(3, items.clone())),
        lists(&[2, 2], lists(&[3; 4], items.clone())),
        lists(&[2, 2], fixed(3, items)),
        lists(&[6, 6], Arc::new(coded)),
        Arc::new(large),
        Arc::new(view),
    ] {
        assert_images(&two_images("pixels", pixels));
    }
}

#[test]
fn any_kind_of_string_holds_a_static() {
    let cameras: [ArrayRef; 4] = [
        Arc::new(LargeStringArray::from(vec!["left"; 2])),
        Arc::new(StringViewArray::from(vec!["left"; 2])),
        Arc::new(DictionaryArray::<Int8Type>::from_iter(["left"; 2])),
        Arc::new(RunArray::<Int32Type>::from_iter(["left"; 2])),
    ];
    cameras
        .into_iter()
        .for_each(|camera| assert_images(&two_images("camera", camera)));
}

#[test]
fn a_permutation_is_applied_in_either_spelling() {
    let transposed = [0, 3, 1, 4, 2, 5, 10, 13, 11, 14, 12, 15].map(|x| x as f32);
    let table = two_images(
        "pixels",
        fixed(6, Arc::new(Float32Array::from(transposed.to_vec()))),
    );
    assert_images(&as_tensor(
        table.clone(),
        r#"{"shape":[3,2],"permutation":[1,0]}"#,
    ));
    assert_images(&as_tensor(
        table.clone(),
        r#"{"shape":[3,2],"dim_names":null,"permutations":[1,0]}"#,
    ));
    for metadata in [
        r#"{"shape":[3,2],"permutation":[1,1]}"#,
        r#"{"shape":[3,2],"permutation":[0]}"#,
        "{}",
        "[",
    ] {
        let message = format!(
            "row 0: Image.pixels: expected the metadata of an arrow.fixed_shape_tensor, found {metadata}"
        );
        assert_refused(
            as_tensor(table.clone(), metadata),
            ErrorKind::Format,
            &message,
        );
    }
    let message = "row 0: Image.pixels: expected 8 elements for shape [4, 2], found 6";
    assert_refused(
        as_tensor(table, r#"{"shape":[4,2]}"#),
        ErrorKind::Shape,
        message,
    );
}

#[test]
fn a_null_names_its_row_and_path() {
    let id = Arc::new(Int64Array::from(vec![Some(0), None]));
    assert_refused(
        two_images("id", id),
        ErrorKind::Structure,
        "row 1: Image.id: expected a value, found null",
    );

    let camera = DictionaryArray::<Int8Type>::new(
        vec![0, 1].into(),
        Arc::new(StringArray::from(vec![Some("left"), None])),
    );
    let message = "row 1: Image.camera: expected a value, found null";
    assert_refused(
        two_images("camera", Arc::new(camera)),
        ErrorKind::Structure,
        message,
    );

    let pixels = Float32Array::from_iter((0..12).map(|at| (at != 8).then_some(0.0)));
    let message = "row 1: Image.pixels: expected a tensor's elements, found a null among them";
    assert_refused(
        two_images("pixels", lists(&[6, 6], Arc::new(pixels))),
        ErrorKind::Structure,
        message,
    );

    let rows = [
        Some(vec![Some(0.0); 3]),
        Some(vec![Some(0.0); 3]),
        Some(vec![Some(0.0); 3]),
        None,
    ];
    let rows = Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(rows, 3));
    let message = "row 1: Image.pixels: expected a value, found null";
    assert_refused(
        two_images("pixels", fixed(2, rows)),
        ErrorKind::Structure,
        message,
    );
}

#[test]
fn a_wrong_length_names_its_row_and_path() {
    for (lengths, row) in [([6, 5], 1), ([5, 6], 0)] {
        let message =
            format!("row {row}: Image.pixels: expected 6 elements for shape [2, 3], found 5");
        assert_refused(
            two_images("pixels", lists(&lengths, floats(11))),
            ErrorKind::Shape,
            &message,
        );
    }
    let uneven = lists(&[2, 2], lists(&[3, 3, 4, 2], floats(12)));
    let message =
        "row 1: Image.pixels: expected lists of one length on axis 1, found lengths 4 and 2";
    assert_refused(two_images("pixels", uneven), ErrorKind::Shape, message);

    // The right number of elements under other dims is not reshaped.
    let error = from_record_batch::<Image>(&two_images("pixels", fixed(3, fixed(2, floats(12)))))
        .unwrap_err();
    assert_eq!(
        (error.kind(), &*error.path().to_string()),
        (ErrorKind::Shape, "pixels")
    );
}

#[test]
fn another_dtype_is_never_converted() {
    let id = Arc::new(Int32Array::from(vec![0, 1]));
    assert_refused(
        two_images("id", id),
        ErrorKind::DType,
        "row 0: Image.id: expected dtype i64, found i32",
    );
    let id = Arc::new(IntervalYearMonthArray::from(vec![0, 1]));
    assert_refused(
        two_images("id", id),
        ErrorKind::DType,
        "row 0: Image.id: expected dtype i64, found Interval(YearMonth)",
    );
    let camera = Arc::new(Int32Array::from(vec![0, 1]));
    let message = "row 0: Image.camera: expected a value of String, found 0";
    assert_refused(two_images("camera", camera), ErrorKind::Static, message);
    let doubles = table([("value", Arc::new(Float64Array::from(vec![0.1])) as _)]);
    assert_fails(
        from_record_batch::<f32>(&doubles),
        ErrorKind::Static,
        "row 0: expected f32, found Float64",
    );
}

#[test]
fn an_integer_static_takes_any_integer_that_fits() {
    let numbers = table([("value", Arc::new(Int64Array::from(vec![3, 300])) as _)]);
    assert_eq!(from_record_batch::<usize>(&numbers).unwrap(), [3, 300]);
    assert_fails(
        from_record_batch::<u8>(&numbers),
        ErrorKind::Static,
        "row 1: expected a value of u8, found 300",
    );
    let decimals = Decimal128Array::from(vec![i128::from(u64::MAX)])
        .with_precision_and_scale(20, 0)
        .unwrap();
    assert_eq!(
        from_record_batch::<u64>(&table([("value", Arc::new(decimals) as _)])).unwrap(),
        [u64::MAX]
    );
}

#[test]
fn a_flat_list_needs_a_shape_with_at_most_one_open_size() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Path {
        #[extype(shape = [batch @ .., steps, 3])]
        value: Tensor<f32>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Grid {
        #[extype(shape = [height, width])]
        value: Tensor<f32>,
    }
    let dims = |table| {
        from_record_batch::<Path>(&table)
            .map(|rows| Vec::from_iter(rows.iter().map(|row| row.value().dims().to_vec())))
    };
    let flat = table([("value", lists(&[6, 0], floats(6)))]);
    assert_eq!(dims(flat.clone()).unwrap(), [[2, 3], [0, 3]]);
    assert_eq!(
        dims(table([("value", lists(&[0, 1], lists(&[3], floats(3))))])).unwrap(),
        [[0, 3], [1, 3]]
    );
    assert_eq!(
        dims(table([("value", lists(&[0], Arc::new(NullArray::new(0))))])).unwrap(),
        [[0, 3]]
    );
    let message = "row 0: Path.value: expected a multiple of 3 elements for shape [_, 3], found 4";
    assert_fails(
        dims(table([("value", lists(&[4], floats(4)))])),
        ErrorKind::Shape,
        message,
    );
    let message = "row 0: Grid.value: a flat list of 6 elements does not tell the sizes of [_, _]; declare all but one, or if the first axis is the batch, write it as `batch @ ..`";
    assert_fails(from_record_batch::<Grid>(&flat), ErrorKind::Shape, message);
}

#[test]
fn a_declared_size_makes_a_ragged_tensors_last_axis_dense() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Strokes {
        #[extype(shape = [batch @ .., _, _, 2])]
        value: RaggedTensor<f32>,
    }
    let nested = table([(
        "value",
        lists(&[2], lists(&[2, 1], lists(&[2; 3], floats(6)))),
    )]);
    let expected =
        RaggedTensor::from_row_lengths(Tensor::from([[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]), [2, 1])
            .unwrap();
    assert_eq!(
        from_record_batch::<Strokes>(&nested).unwrap()[0].value(),
        &expected
    );
    assert_eq!(
        from_record_batch::<RaggedTensor<f32>>(&nested).unwrap()[0].ragged_rank(),
        2
    );
}

#[test]
fn only_a_default_stands_in_for_a_missing_column() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Later {
        camera: String,
        #[extype(default = 3)]
        retries: u8,
        #[extype(flatten, default = Origin::new('x', 1).unwrap())]
        origin: Origin,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Misspelled {
        kamera: Option<String>,
    }
    let old = two_images("extra", Arc::new(NullArray::new(2)));
    assert_eq!(
        from_record_batch::<Later>(&old).unwrap()[1],
        Later::new("left".into()).unwrap()
    );
    let message = "row 0: Misspelled.kamera: expected a column \"kamera\", found none";
    assert_fails(
        from_record_batch::<Misspelled>(&old),
        ErrorKind::Structure,
        message,
    );
}

#[test]
fn malformed_structure_is_refused() {
    let texts = |texts: &[&str]| Arc::new(StringArray::from(texts.to_vec())) as ArrayRef;
    let message =
        "row 1: Label: expected one of the variants Unknown, Class, Maybe, Region, found \"Cat\"";
    let tags = table([("_variant", texts(&["Unknown", "Cat"]))]);
    assert_fails(
        from_record_batch::<Label>(&tags),
        ErrorKind::Structure,
        message,
    );

    let map = |keys: [&str; 2]| {
        let map =
            MapArray::new_from_strings(keys.into_iter(), &Int32Array::from(vec![1, 2]), &[0, 2])
                .unwrap();
        from_record_batch::<BTreeMap<String, i32>>(&table([("value", Arc::new(map) as _)]))
    };
    assert_eq!(
        map(["b", "a"]).unwrap(),
        [[("a".into(), 2), ("b".into(), 1)].into()]
    );
    assert_fails(
        map(["a", "a"]),
        ErrorKind::Structure,
        "row 0: expected each key once, found \"a\" twice",
    );

    let twice = table([("value", texts(&["a"])), ("value", texts(&["b"]))]);
    let message = "row 0: expected one column named \"value\", found several";
    assert_fails(
        from_record_batch::<String>(&twice),
        ErrorKind::Format,
        message,
    );

    let variable = |shape: Vec<i32>| {
        let parts = table([
            ("data", lists(&[6], floats(6))),
            ("shape", lists(&[2], Arc::new(Int32Array::from(shape)))),
        ]);
        from_record_batch::<Tensor<f32>>(&table([(
            "value",
            Arc::new(StructArray::from(parts)) as _,
        )]))
    };
    assert_eq!(variable(vec![3, 2]).unwrap()[0].dims(), [3, 2]);
    assert_fails(
        variable(vec![2, 2]),
        ErrorKind::Shape,
        "row 0: expected 4 elements for shape [2, 2], found 6",
    );
    assert_fails(
        variable(vec![-2, -3]),
        ErrorKind::Shape,
        "row 0: expected a size, found -2",
    );
}

#[test]
fn a_value_that_is_read_passes_its_types_checks() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = Self::check)]
    struct First {
        id: Tensor<i64>,
    }
    impl First {
        fn check(&self) -> Result<(), &'static str> {
            if self.id().as_slice().contains(&1) {
                Err("not the first")
            } else {
                Ok(())
            }
        }
    }
    let table = two_images("extra", floats(2));
    assert_fails(
        from_record_batch::<First>(&table),
        ErrorKind::Validation,
        "row 1: First: not the first",
    );
    assert_fails(
        batch_from_record_batch::<First>(&table),
        ErrorKind::Validation,
        "row 1: First: not the first",
    );
}
