//! Folders that hold more than data: the Hub's, and the output of jobs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, TimestampMicrosecondArray, TimestampMillisecondArray};
use extype::arrow::Reader;
use extype::{ErrorKind, ExtensionType, Field, Result, Tensor};
use tempfile::{TempDir, tempdir};

use crate::types::*;

pub fn made(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}

/// The data files hold 0, 1 and so on, in the order given. The others hold their text.
pub fn folder(data: &[&str], others: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (number, name) in (0i64..).zip(data) {
        write_parquet(made(folder.path(), name), &[number]);
    }
    for (name, text) in others {
        fs::write(made(folder.path(), name), text).unwrap();
    }
    folder
}

pub fn numbers(data: &[&str], others: &[(&str, &str)]) -> Result<Vec<i64>> {
    read(folder(data, others).path())
}

const README: (&str, &str) = ("README.md", "# A data set\n");

#[test]
fn what_describes_the_data_is_passed_over() {
    let data = [
        "data/train-00000-of-00002.parquet",
        "data/train-00001-of-00002-9f.parquet",
    ];
    let others = [
        README,
        ("dataset_info.json", "{}"),
        ("LICENSE", ""),
        ("assets/a.PNG", ""),
        ("load.py", ""),
    ];
    assert_eq!(numbers(&data, &others).unwrap(), [0, 1]);
    assert_eq!(numbers(&["a.json", "b.md"], &[README]).unwrap(), [0, 1]);
    assert_eq!(
        numbers(&["a", "b"], &[("state.json", "[]")]).unwrap(),
        [0, 1]
    );
    assert_eq!(
        numbers(
            &["a-train.arrow", "cache-1f.arrow"],
            &[("dataset_info.json", "{}")]
        )
        .unwrap(),
        [0]
    );
    assert_eq!(
        numbers(&[], &[README]).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn what_may_hold_rows_is_never_passed_over() {
    for name in [
        "b.parquet",
        "b.arrow",
        "b",
        "b.csv",
        "b.jsonl",
        "part-1.json",
        "a-1-of-2.json",
    ] {
        for text in ["", "PAR1", "version 1"] {
            let error =
                numbers(&[&name.replace(['b', '1'], "0")], &[README, (name, text)]).unwrap_err();
            assert_says(&error, ErrorKind::Format, &[name]);
        }
    }
}

#[test]
fn a_state_that_cannot_be_followed_is_an_error() {
    for (state, kind) in [
        (r#"{"_data_files": [{"filename": "a"#, ErrorKind::Format),
        (
            r#"{"_data_files": [{"filename": "../a"}]}"#,
            ErrorKind::Format,
        ),
        (
            r#"{"_data_files": [{"filename": "a"}], "_indices_data_files": [{}]}"#,
            ErrorKind::Unsupported,
        ),
    ] {
        assert_says(
            &numbers(&["a"], &[("state.json", state)]).unwrap_err(),
            kind,
            &["state.json: "],
        );
    }
    let listed = r#"{"_data_files": [{"filename": "b"}, {"filename": "a"}]}"#;
    assert_eq!(
        numbers(&["a", "b", "c"], &[("state.json", listed)]).unwrap(),
        [1, 0]
    );
    assert_eq!(
        numbers(&["a"], &[("state.json", r#"{"_data_files": []}"#)]).unwrap(),
        [0; 0]
    );
}

const CARD: (&str, &str) = (
    "README.md",
    "---\r\nconfigs:\r\n- config_name: default\r\n  data_files:\r\n  - split: easy\r\n    path: a*\r\n  \
     - split: \"hard\"\r\n    path: b*\r\n---\r\nsplit: prose\r\n",
);

#[test]
fn several_splits_are_listed_with_a_way_to_open_one() {
    let info = (
        "dataset_info.json",
        r#"{"splits": {"easy": {}, "hard": {}}}"#,
    );
    for (data, other, titles) in [
        (
            [
                "data/test-00000-of-00001.parquet",
                "data/train-00000-of-00001.parquet",
            ],
            README,
            "test, train",
        ),
        (
            [
                "data/easy-00000-of-00001.parquet",
                "data/hard-00000-of-00001.parquet",
            ],
            README,
            "easy, hard",
        ),
        (
            ["my_dev.parquet", "my_train2.parquet"],
            README,
            "dev, train",
        ),
        (
            ["test/a/0.parquet", "train/0.parquet"],
            README,
            "test, train",
        ),
        (
            ["en/train-0-of-1.parquet", "fr/train-0-of-1.parquet"],
            README,
            "en/train, fr/train",
        ),
        (
            ["extra.parquet", "train.parquet"],
            README,
            "extra.parquet, train",
        ),
        (["a/data-0-of-1.arrow", "b/dataset.arrow"], README, "a, b"),
        (["set-easy.arrow", "set-hard.arrow"], info, "easy, hard"),
        (["easy/0.parquet", "hard/0.parquet"], CARD, "easy, hard"),
        (["a.parquet", "b.parquet"], CARD, "a.parquet, b.parquet"),
    ] {
        let folder = folder(&data, &[other]);
        let error = Reader::<i64>::open(folder.path()).unwrap_err();
        assert_says(
            &error,
            ErrorKind::Invalid,
            &[
                &format!("expected one split, found {titles}; "),
                "`Reader::open_files`",
            ],
        );
        assert_eq!(
            read::<i64>(error.to_string().split_once("such as ").unwrap().1).unwrap(),
            [0]
        );
    }
}

#[test]
fn a_split_without_a_path_of_its_own_opens_by_its_files() {
    let shards = folder(
        &[
            "test-0-of-2.parquet",
            "test-1-of-2.parquet",
            "train-0-of-1.parquet",
        ],
        &[README],
    );
    let message = Reader::<i64>::open(shards.path()).unwrap_err().to_string();
    let (_, files) = message
        .split_once("`Reader::open_files`, such as ")
        .unwrap();
    assert_eq!(read_files::<i64>(files.split(", ")).unwrap(), [0, 1]);

    let many: Vec<String> = (0..6)
        .map(|at| format!("{}-{at}-of-9", ["dev", "train"][at / 5]))
        .collect();
    let error = numbers(&Vec::from_iter(many.iter().map(String::as_str)), &[README]).unwrap_err();
    assert_says(
        &error,
        ErrorKind::Invalid,
        &["dev-2-of-9 and the 2 others of that split"],
    );
}

pub fn read_files<T: Field>(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Vec<T>> {
    Reader::open_files(paths)?.rows()?.collect()
}

#[test]
fn each_worker_reads_its_own_files_in_the_order_given() {
    let names = ["a", "b", "c", "d", "e"];
    let folder = folder(&names, &[]);
    let paths = names.map(|name| folder.path().join(name));
    let share = |worker| read_files::<i64>(paths.iter().rev().skip(worker).step_by(2)).unwrap();
    assert_eq!([share(0), share(1)], [vec![4, 2, 0], vec![3, 1]]);
}

#[test]
fn chosen_files_keep_the_columns_of_their_folders() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Keyed {
        value: i64,
        #[extype(default)]
        site: String,
    }
    let folder = folder(&["site=a/x/0", "site=a/site=b/1", "plain/2"], &[]);
    let paths =
        ["site=a/x/0", "site=a/site=b/1", "site=a/../plain/2"].map(|name| folder.path().join(name));
    let rows = read_files::<Keyed>(paths).unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(Keyed::site)), ["a", "b", ""]);
}

#[test]
fn a_list_that_is_not_of_distinct_files_is_refused() {
    let folder = folder(&["a", "b/c"], &[README]);
    let open =
        |names: &[&str]| read_files::<i64>(names.iter().map(|name| folder.path().join(name)));
    let mut cases = vec![
        (&[][..], ErrorKind::Invalid, "expected at least one file"),
        (
            &["a", "b/c", "a"],
            ErrorKind::Invalid,
            "a: expected each file once",
        ),
        (
            &["a", "b/../a"],
            ErrorKind::Invalid,
            "b/../a: expected each file once",
        ),
        (
            &["b"],
            ErrorKind::Invalid,
            "b: expected a file, found a folder",
        ),
        (&["a", "gone"], ErrorKind::NotFound, "gone: "),
        (
            &["a", "README.md"],
            ErrorKind::Format,
            "README.md: expected a Parquet or Arrow IPC file",
        ),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a", folder.path().join("link")).unwrap();
        cases.push((
            &["a", "link"],
            ErrorKind::Invalid,
            "link: expected each file once",
        ));
    }
    for (names, kind, message) in cases {
        assert_says(&open(names).unwrap_err(), kind, &[message]);
    }
}

#[test]
fn one_split_reads_whatever_its_layout() {
    for (data, other) in [
        (["train/a/0.parquet", "train/b/0.parquet"], README),
        (["2024/contest.parquet", "2025/trainee.parquet"], README),
        (["split=test/0.parquet", "split=train/0.parquet"], README),
        (
            ["year=1/train-0-of-1.parquet", "year=2/train-0-of-1.parquet"],
            README,
        ),
        (["easy-0.parquet", "easy-1.parquet"], CARD),
    ] {
        assert_eq!(numbers(&data, &[other]).unwrap(), [0, 1], "{data:?}");
    }
}

#[test]
fn splits_are_not_mixed_in_a_folder_of_data_files_alone() {
    for data in [
        [
            "test-00000-of-00001.parquet",
            "train-00000-of-00001.parquet",
        ],
        ["Test.arrow", "Train.arrow"],
        ["test/0.parquet", "train/0.parquet"],
        ["test_chat-0.parquet", "train_chat-0.parquet"],
    ] {
        let error = numbers(&data, &[]).unwrap_err();
        assert_says(
            &error,
            ErrorKind::Invalid,
            &["expected one split, found test, train"],
        );
    }
    let download = folder(
        &["data/easy-0-of-1.parquet", "data/hard-0-of-1.parquet"],
        &[CARD],
    );
    let error = read::<i64>(download.path().join("data")).unwrap_err();
    assert_says(&error, ErrorKind::Invalid, &["found easy, hard"]);
}

#[test]
fn other_names_do_not_part_a_folder_of_data_files_alone() {
    for data in [
        ["cache-1.arrow", "train/0.parquet"],
        ["jan-00000-of-00001.parquet", "may-00000-of-00001.parquet"],
        ["2024/train.parquet", "2025/train.parquet"],
        ["week-9-of-2024.parquet", "week-10-of-2024.parquet"],
        ["part-00000-9f.parquet", "part-00007-9f.parquet"],
    ] {
        let markers = [(".gitattributes", ""), ("_SUCCESS", "")];
        assert_eq!(numbers(&data, &markers).unwrap(), [0, 1], "{data:?}");
    }
}

#[test]
fn a_numbered_series_is_whole_and_of_one_save() {
    for (data, message) in [
        (
            &["a-00000-of-00003.parquet", "a-00002-of-00003.parquet"][..],
            "found no part 1",
        ),
        (&["a-00000-of-00002.arrow"], "found no part 1"),
        (&["00001-of-00002"], "found no part 0"),
        (&["a_2-of-3", "a_3-of-3"], "found no part 1"),
        (
            &["k=1/a-0-of-2", "k=1/a-1-of-2", "k=2/a-0-of-2"],
            "k=2: expected all 2",
        ),
    ] {
        let folder = folder(data, &[]);
        assert_says(
            &read::<i64>(folder.path()).unwrap_err(),
            ErrorKind::NotFound,
            &[message],
        );
        let paths = data.iter().map(|name| folder.path().join(name));
        assert_eq!(read_files::<i64>(paths).unwrap().len(), data.len());
        assert_eq!(read::<i64>(folder.path().join(data[0])).unwrap(), [0]);
    }
    for data in [
        &["a-0-of-1", "a-0-of-2", "a-1-of-2"][..],
        &[
            "a-0-of-1-0123456789abcdef.parquet",
            "a-0-of-1-fedcba9876543210.parquet",
        ],
    ] {
        assert_says(
            &numbers(data, &[]).unwrap_err(),
            ErrorKind::Format,
            &["two saves"],
        );
    }
    for data in [
        ["a-0-of-2", "a-1-of-2"],
        ["a-1-of-2", "a-2-of-2"],
        ["a-0-of-1", "a-1-of-1"],
        ["0/a-0-of-2", "1/a-1-of-2"],
    ] {
        assert_eq!(numbers(&data, &[]).unwrap(), [0, 1], "{data:?}");
    }
}

#[test]
fn the_output_of_a_job_that_has_not_finished_is_refused() {
    let error = numbers(&["part-0", "_temporary/0/part-1"], &[]).unwrap_err();
    assert_says(&error, ErrorKind::Format, &["has not finished"]);
}

#[test]
fn descriptions_are_read_as_editors_save_them() {
    let state = "\u{FEFF}{\"_data_files\": [{\"filename\": \"b\"}]}\r\n";
    assert_eq!(numbers(&["a", "b"], &[("state.json", state)]).unwrap(), [1]);
    let card = "\u{FEFF}---\r- split: easy # the first\r\n- split :\t'hard'\n---\n";
    let error = numbers(&["easy.parquet", "hard.parquet"], &[("README.md", card)]).unwrap_err();
    assert_says(&error, ErrorKind::Invalid, &["found easy, hard"]);
}

#[test]
fn a_date_in_a_folders_name_is_its_days() {
    let days = folder(&["x=1969-12-31/a", "x=2024-01-15/a"], &[]);
    assert_eq!(column::<i64>(days.path()).unwrap(), [-1, 19_737]);
    assert_eq!(
        column::<Tensor<i32>>(days.path()).unwrap(),
        [-1, 19_737].map(Tensor::scalar)
    );
    assert_eq!(
        column::<String>(days.path()).unwrap(),
        ["1969-12-31", "2024-01-15"]
    );

    let mixed = folder(&["x=2024-01-15/a", "x=20240116/a"], &[]);
    assert_says(
        &column::<i64>(mixed.path()).unwrap_err(),
        ErrorKind::DType,
        &["in days"],
    );
    let unreal = folder(&["x=2023-02-29/a"], &[]);
    assert_says(
        &column::<i64>(unreal.path()).unwrap_err(),
        ErrorKind::DType,
        &["\"2023-02-29\""],
    );
}

#[test]
fn a_time_in_one_file_is_no_plain_number_in_another() {
    let time: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![1_000_000]));
    let plain: ArrayRef = Arc::new(Int64Array::from(vec![1]));
    for stored in [Stored::Parquet, Stored::Ipc] {
        for columns in [[&time, &plain], [&plain, &time]] {
            let folder = tempdir().unwrap();
            for (name, column) in ["a", "b"].into_iter().zip(columns) {
                write_table(
                    &folder.path().join(name),
                    &table([("value", column.clone())]),
                    stored,
                );
            }
            let error = read::<i64>(folder.path()).unwrap_err();
            assert_says(
                &error,
                ErrorKind::DType,
                &["microseconds", "no date or time"],
            );
        }
    }
}

#[test]
fn the_files_of_a_data_set_count_time_in_one_unit() {
    let folder = tempdir().unwrap();
    let columns: [ArrayRef; 3] = [
        Arc::new(TimestampMillisecondArray::from(vec![1])),
        Arc::new(TimestampMillisecondArray::from(vec![2]).with_timezone("UTC")),
        Arc::new(TimestampMicrosecondArray::from(vec![3000])),
    ];
    for (name, column) in ["a", "b", "c"].into_iter().zip(columns) {
        write_table(
            &folder.path().join(name),
            &table([("value", column)]),
            Stored::Parquet,
        );
    }
    let mut rows: Vec<_> = Reader::<i64>::open(folder.path())
        .unwrap()
        .rows()
        .unwrap()
        .collect();
    let message = "c: expected the column \"value\" in milliseconds, as in an earlier file, found microseconds";
    assert_says(
        &rows.pop().unwrap().unwrap_err(),
        ErrorKind::DType,
        &[message],
    );
    assert_eq!(
        rows.into_iter().collect::<Result<Vec<_>>>().unwrap(),
        [1, 2]
    );
}
