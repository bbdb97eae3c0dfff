//! A few bytes that stand for gigabytes, and tensors without elements, under a cap on memory and time.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use extype::arrow::{self, Columns, Reader, Writer};
use extype::{
    ErrorKind, ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor, spec_of,
};
use tempfile::tempdir;

use crate::foreign::item;
use crate::types::*;

/// Runs the calling test again, in a process with 1 GB of address space and 100 s of processor time.
fn capped(test: impl FnOnce()) {
    const IS_CAPPED: &str = "EXTYPE_TEST_CAPPED";
    if std::env::var_os(IS_CAPPED).is_some() {
        return test();
    }
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 1000000 && ulimit -t 100 && exec \"$@\"",
        "sh",
    ]);
    command
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()]);
    let output = command.env(IS_CAPPED, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        report.contains(" 1 passed"),
        "{}: {report}{}",
        output.status,
        output.stderr.escape_ascii()
    );
}

#[track_caller]
fn assert_limit<T>(outcome: Result<T>) {
    let error = outcome.err().expect("an error");
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

const ROWS: usize = 2000;
const LONG: usize = 2 << 20;

/// `ROWS` times the one entry of `values`, as a dictionary and as a run.
fn repeated(values: ArrayRef) -> [ArrayRef; 2] {
    let dictionary = DictionaryArray::new(Int32Array::from_value(0, ROWS), values.clone());
    let run = RunArray::<Int32Type>::try_new(&vec![ROWS as i32].into(), &values).unwrap();
    [Arc::new(dictionary), Arc::new(run)]
}

fn one_list(items: ArrayRef) -> ArrayRef {
    Arc::new(LargeListArray::new(
        item(&items),
        OffsetBuffer::from_lengths([items.len()]),
        items,
        None,
    ))
}

fn long_strings() -> [ArrayRef; 3] {
    let text = StringViewArray::from(vec!["x".repeat(LONG)]);
    let views = StringViewArray::new(
        vec![text.views()[0]; ROWS].into(),
        text.data_buffers().to_vec(),
        None,
    );
    let [dictionary, run] = repeated(Arc::new(LargeStringArray::from(vec!["x".repeat(LONG)])));
    [dictionary, run, Arc::new(views)]
}

#[test]
fn a_long_string_in_every_row_gives_rows_or_limit() {
    capped(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        for strings in long_strings() {
            let table = table([("value", strings.clone())]);
            write_table(file.path(), &table, Stored::Ipc);
            let rows = Reader::<String>::open(file.path()).unwrap().rows().unwrap();
            assert_eq!(
                rows.filter(|row| row.as_ref().unwrap().len() == LONG)
                    .count(),
                ROWS
            );
            let mut batches = Reader::<String>::open(file.path())
                .unwrap()
                .batches()
                .unwrap();
            assert_eq!(batches.next().unwrap().unwrap().len(), LONG);

            assert_limit(read::<String>(file.path()));
            assert_limit(read::<Tensor<String>>(file.path()));
            assert_limit(arrow::from_record_batch::<String>(&table));
            assert_limit(arrow::batch_from_record_batch::<Tensor<String>>(&table));
            let list = crate::types::table([("value", one_list(strings))]);
            assert_limit(arrow::from_record_batch::<Vec<String>>(&list));
            assert_limit(arrow::batch_from_record_batch::<Whole<Vec<String>>>(&list));
        }
    });
}

#[test]
fn parquets_own_encodings_give_rows_or_limit() {
    capped(|| {
        let fixture = |name| {
            format!(
                "{}/fixtures/arrow/producers/{name}",
                env!("CARGO_MANIFEST_DIR")
            )
        };
        let rows = Reader::<X<String>>::open(fixture("pyarrow-dictionary.parquet"))
            .unwrap()
            .rows()
            .unwrap();
        assert_eq!(
            rows.filter(|row| row.as_ref().unwrap().x().len() == LONG)
                .count(),
            1000
        );
        assert_limit(column::<Tensor<String>>(fixture(
            "pyarrow-dictionary.parquet",
        )));

        let prefixes = || Reader::<X<String>>::open(fixture("pyarrow-prefixes.parquet")).unwrap();
        assert_limit(prefixes().rows().unwrap().next().unwrap());
        assert_eq!(
            prefixes()
                .batch_size(8)
                .rows()
                .unwrap()
                .next()
                .unwrap()
                .unwrap()
                .x()
                .len(),
            LONG
        );
    });
}

#[test]
fn a_long_list_in_every_row_gives_limit_and_smaller_batches_read() {
    capped(|| {
        let bytes: ArrayRef = Arc::new(UInt8Array::from_value(7, LONG));
        let sizes = vec![LONG as i32; ROWS].into();
        let views = ListViewArray::new(
            item(&bytes),
            vec![0; ROWS].into(),
            sizes,
            bytes.clone(),
            None,
        );
        let fixed = FixedSizeListArray::new(item(&bytes), LONG as i32, bytes.clone(), None);
        let binary = BinaryArray::from_iter_values([vec![7; LONG]]);
        let entries = [one_list(bytes), Arc::new(fixed), Arc::new(binary)];
        let file = tempfile::NamedTempFile::new().unwrap();
        for lists in entries
            .into_iter()
            .flat_map(repeated)
            .chain([Arc::new(views) as ArrayRef])
        {
            write_table(file.path(), &table([("value", lists)]), Stored::Ipc);
            assert_limit(read::<Tensor<u8>>(file.path()));
            let mut pairs = Reader::<Tensor<u8>>::open(file.path())
                .unwrap()
                .batch_size(2)
                .batches()
                .unwrap();
            assert_eq!(pairs.next().unwrap().unwrap().dims(), [2, LONG]);

            let shuffled = || {
                Reader::<Tensor<u8>>::open(file.path())
                    .unwrap()
                    .shuffle(ROWS, 1)
            };
            assert_limit(shuffled().batches().unwrap().next().unwrap());
            assert_eq!(
                shuffled()
                    .batch_size(2)
                    .batches()
                    .unwrap()
                    .next()
                    .unwrap()
                    .unwrap()
                    .dims(),
                [2, LONG]
            );
        }
    });
}

const HUGE: usize = 1 << 40;

#[test]
fn one_list_of_very_many_items_gives_limit() {
    capped(|| {
        let run =
            RunArray::<Int64Type>::try_new(&vec![HUGE as i64].into(), &UInt8Array::from(vec![7]))
                .unwrap();
        for items in [Arc::new(run) as ArrayRef, Arc::new(NullArray::new(HUGE))] {
            let table = table([("value", one_list(items))]);
            assert_limit(arrow::from_record_batch::<Tensor<u8>>(&table));
            assert_limit(arrow::from_record_batch::<Vec<Option<u8>>>(&table));
        }
    });
}

/// Each way to write `value`, as a row and as a batch, gives it back or gives `Limit`.
fn answers_or_limit<T: Field + PartialEq + std::fmt::Debug>(value: T) {
    let check = |outcome: Result<Vec<T>>| match outcome {
        Ok(values) => assert!(values.iter().all(|back| *back == value), "{values:?}"),
        error => assert_limit(error),
    };
    check(arrow::to_record_batch([&value]).and_then(|table| arrow::from_record_batch(&table)));
    let batch = arrow::batch_to_record_batch(&value)
        .and_then(|table| arrow::batch_from_record_batch(&table));
    check(batch.map(|back| vec![back]));

    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    for parquet in [false, true] {
        for as_batch in [false, true] {
            let write = || {
                let spec = spec_of(&value);
                let columns = if as_batch {
                    Columns::for_batches(&spec)
                } else {
                    Columns::new(&spec)
                }?;
                let start = if parquet {
                    Writer::parquet
                } else {
                    Writer::ipc_file
                };
                let mut writer = start(&path, &columns)?;
                if as_batch {
                    writer.write_batch(&value)
                } else {
                    writer.write(&value)
                }?;
                writer.finish()?;
                let reader = Reader::<T>::open(&path)?;
                if as_batch {
                    reader.batches()?.collect()
                } else {
                    reader.rows()?.collect()
                }
            };
            check(write());
        }
    }
}

#[test]
fn writing_tensors_without_elements_answers_or_gives_limit() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Beside {
        #[extype(shape = [batch @ .., 2])]
        absent: Option<Tensor<u8>>,
        list: Vec<Tensor<bool>>,
        map: BTreeMap<u8, Tensor<String>>,
    }
    capped(|| {
        for dims in [[HUGE, 0], [0, HUGE], [1 << 30, 0]] {
            let (flags, words) = (
                Tensor::<bool>::zeros(dims).unwrap(),
                Tensor::zeros(dims).unwrap(),
            );
            answers_or_limit(Tensor::<f32>::zeros(dims).unwrap());
            answers_or_limit(words.clone());
            answers_or_limit(Tensor::<u8>::zeros([1, dims[0], dims[1]]).unwrap());
            if dims[0] > 0 {
                answers_or_limit(("en".to_owned(), flags.clone()));
                answers_or_limit(SparseTensor::from_dense(&flags).unwrap());
                let beside = Beside::new(None, vec![flags; 2], [(0, words)].into()).unwrap();
                assert_limit(arrow::batch_to_record_batch(&beside));
            }
        }
        answers_or_limit(
            RaggedTensor::from_row_lengths(Tensor::<u8>::zeros([0, HUGE]).unwrap(), [0]).unwrap(),
        );
    });
}

#[test]
fn reading_very_many_empty_rows_answers_or_gives_limit() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = Self::check)]
    struct Few {
        value: Tensor<u8>,
    }
    impl Few {
        fn check(&self) -> Result<(), &'static str> {
            if self.value().dims()[0] > 1 {
                Err("too many")
            } else {
                Ok(())
            }
        }
    }
    capped(|| {
        let nothing: ArrayRef = Arc::new(UInt8Array::from_value(0, 0));
        let rows = FixedSizeListArray::try_new_with_length(item(&nothing), 0, nothing, None, HUGE)
            .unwrap();
        let table = table([("value", Arc::new(rows) as ArrayRef)]);
        assert_eq!(
            arrow::batch_from_record_batch::<Tensor<u8>>(&table)
                .unwrap()
                .dims(),
            [HUGE, 0]
        );
        assert_eq!(
            arrow::batch_from_record_batch::<Whole<Vec<u8>>>(&table)
                .unwrap()
                .value(),
            &[0; 0]
        );
        assert_eq!(
            arrow::batch_from_record_batch::<Few>(&table)
                .unwrap_err()
                .kind(),
            ErrorKind::Validation
        );
        assert_limit(arrow::batch_from_record_batch::<RaggedTensor<u8>>(&table));
        assert_limit(arrow::from_record_batch::<Tensor<u8>>(&table));

        let one_row = crate::types::table([("value", one_list(table.column(0).clone()))]);
        assert_eq!(
            arrow::from_record_batch::<Tensor<u8>>(&one_row).unwrap()[0].dims(),
            [HUGE, 0]
        );
        assert_limit(arrow::from_record_batch::<Vec<Tensor<u8>>>(&one_row));
    });
}
