//! Binary columns as lists of `u8`, and dates and times as integers.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use extype::arrow::{batch_from_record_batch, from_record_batch};
use extype::{ErrorKind, RaggedTensor, Tensor};

use crate::foreign::lists;
use crate::types::*;

#[test]
fn any_kind_of_binary_is_a_list_of_bytes() {
    let entries = [b"ab", b"cd", b"ef"].map(|entry| &entry[..]);
    let backwards = Arc::new(BinaryArray::from_iter_values(entries.iter().rev()));
    let kinds: [ArrayRef; 6] = [
        Arc::new(BinaryArray::from_iter_values(entries)),
        Arc::new(LargeBinaryArray::from_iter_values(entries)),
        Arc::new(BinaryViewArray::from_iter_values(entries)),
        Arc::new(FixedSizeBinaryArray::try_from_iter(entries.iter()).unwrap()),
        Arc::new(DictionaryArray::new(
            Int8Array::from(vec![2, 1, 0]),
            backwards,
        )),
        Arc::new(
            RunArray::<Int32Type>::try_new(
                &vec![1, 2, 3].into(),
                &BinaryArray::from(entries.to_vec()),
            )
            .unwrap(),
        ),
    ];
    let last_two = Tensor::from([*b"cd", *b"ef"]);
    for binary in kinds {
        let alone = table([("value", binary.clone())]).slice(1, 2);
        assert_eq!(from_record_batch::<Vec<u8>>(&alone).unwrap(), entries[1..]);
        assert_eq!(
            batch_from_record_batch::<Tensor<u8>>(&alone).unwrap(),
            last_two
        );
        assert_eq!(
            from_record_batch::<Tensor<i8>>(&alone).unwrap_err().kind(),
            ErrorKind::DType
        );
        assert_eq!(
            from_record_batch::<String>(&alone).unwrap_err().kind(),
            ErrorKind::Static
        );

        let listed = table([("value", lists(&[1, 2], binary))]).slice(1, 1);
        assert_eq!(
            from_record_batch::<Vec<Vec<u8>>>(&listed).unwrap()[0],
            entries[1..]
        );
        assert_eq!(
            from_record_batch::<Tensor<u8>>(&listed).unwrap()[0],
            last_two
        );
    }
}

#[test]
fn binary_of_uneven_lengths_is_ragged_and_may_be_null() {
    let entries = table([(
        "value",
        Arc::new(BinaryArray::from(vec![Some(&b"abc"[..]), Some(b""), None])) as _,
    )]);
    let expected = RaggedTensor::from_rows([b"abc".to_vec(), vec![]]).unwrap();
    assert_eq!(
        batch_from_record_batch::<RaggedTensor<u8>>(&entries.slice(0, 2)).unwrap(),
        expected
    );
    let rows = from_record_batch::<Option<Vec<u8>>>(&entries).unwrap();
    assert_eq!(rows, [Some(b"abc".into()), Some(vec![]), None]);
}

#[test]
fn dates_and_times_are_the_integers_that_they_store() {
    let narrow: [ArrayRef; 2] = [
        Arc::new(Date32Array::from(vec![0, 5])),
        Arc::new(Time32SecondArray::from(vec![0, 5])),
    ];
    for times in narrow {
        let alone = table([("value", times)]).slice(1, 1);
        assert_eq!(from_record_batch::<i64>(&alone).unwrap(), [5]);
        assert_eq!(
            batch_from_record_batch::<Tensor<i32>>(&alone).unwrap(),
            Tensor::from([5])
        );
        let message = "row 0: expected dtype i64, found i32";
        assert_fails(
            from_record_batch::<Tensor<i64>>(&alone),
            ErrorKind::DType,
            message,
        );
    }
    let wide: [ArrayRef; 4] = [
        Arc::new(Date64Array::from(vec![Some(-5), None])),
        Arc::new(Time64NanosecondArray::from(vec![Some(-5), None])),
        Arc::new(TimestampSecondArray::from(vec![Some(-5), None]).with_timezone("+02:00")),
        Arc::new(DurationMillisecondArray::from(vec![Some(-5), None])),
    ];
    for times in wide {
        assert_eq!(
            from_record_batch::<Option<i64>>(&table([("value", times.clone())])).unwrap(),
            [Some(-5), None]
        );
        let listed = table([("value", lists(&[1], times))]);
        assert_eq!(
            from_record_batch::<Tensor<i64>>(&listed).unwrap(),
            [Tensor::from([-5])]
        );
    }
}
