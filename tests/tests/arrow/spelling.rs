//! A `default` beside a column whose name is nearly its field's.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use extype::{ErrorKind, ExtensionType, Field, Result, arrow};
use tempfile::NamedTempFile;

use crate::folders::folder;
use crate::types::*;

#[derive(Clone, Debug, ExtensionType)]
struct Weighted {
    id: i64,
    #[extype(default = 1, alias = "importance")]
    weight: i64,
    #[extype(default = 1, rename = "user.lag_1")]
    lag: i64,
}

fn sevens(names: &[&'static str]) -> RecordBatch {
    table(
        names
            .iter()
            .map(|&name| (name, Arc::new(Int64Array::from(vec![7])) as ArrayRef)),
    )
}

/// From memory, from Parquet and from IPC.
fn each_way<T: Field>(table: &RecordBatch) -> [Result<Vec<T>>; 3] {
    let file = NamedTempFile::new().unwrap();
    let from_file = |stored| {
        write_table(file.path(), table, stored);
        read(file.path())
    };
    [
        arrow::from_record_batch(table),
        from_file(Stored::Parquet),
        from_file(Stored::Ipc),
    ]
}

#[track_caller]
fn assert_refused<T: Field + Debug>(table: &RecordBatch, column: &str) {
    for rows in each_way::<T>(table) {
        let advice = format!("add `alias = {column:?}`");
        assert_says(
            &rows.unwrap_err(),
            ErrorKind::Structure,
            &[".weight: ", &advice],
        );
    }
}

#[test]
fn a_near_miss_of_a_name_or_an_alias_is_refused() {
    for near in ["wieght", "Weight", "weights", "importnace"] {
        assert_refused::<Weighted>(&sevens(&["id", near]), near);
    }
}

#[test]
fn other_columns_leave_the_default_in_place() {
    for (names, weight) in [
        (&["id"][..], 1),
        (&["id", "ids", "score", "user.lag_2", "user.name_1"], 1),
        (&["id", "weight", "weights"], 7),
        (&["id", "importance", "weights"], 7),
    ] {
        for rows in each_way::<Weighted>(&sevens(names)) {
            assert_eq!(
                rows.unwrap(),
                [Weighted {
                    id: 7,
                    weight,
                    lag: 1
                }]
            );
        }
    }
}

#[test]
fn both_kinds_of_advice_work() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Advised {
        #[extype(default = 1, alias = "lable")]
        label: i64,
        #[extype(default = 1)]
        weight: i64,
        height: i64,
    }
    for rows in each_way::<Advised>(&sevens(&["lable", "height"])) {
        assert_eq!(
            rows.unwrap(),
            [Advised {
                label: 7,
                weight: 1,
                height: 7
            }]
        );
    }
}

#[test]
fn a_near_miss_is_found_at_any_depth() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Misspelled {
        id: i64,
        wieght: i64,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Unrelated {
        id: i64,
        score: i64,
    }
    #[derive(Clone, Debug, ExtensionType)]
    enum Choice<T: Field> {
        One(T),
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Flattened<T: Field> {
        #[extype(flatten)]
        inner: T,
    }
    type Deep<T> = Vec<Option<BTreeMap<u8, Choice<Flattened<T>>>>>;
    fn deep<T: Field>(inner: T) -> [Deep<T>; 1] {
        [vec![Some([(0, Choice::One(Flattened { inner }))].into())]]
    }
    let table = arrow::to_record_batch(&deep(Misspelled { id: 7, wieght: 7 })).unwrap();
    assert_refused::<Deep<Weighted>>(&table, "wieght");

    let table = arrow::to_record_batch(&deep(Unrelated { id: 7, score: 7 })).unwrap();
    for rows in each_way::<Deep<Weighted>>(&table) {
        assert_eq!(
            rows.unwrap(),
            deep(Weighted {
                id: 7,
                weight: 1,
                lag: 1
            })
        );
    }
}

#[test]
fn a_folders_key_counts_as_a_column() {
    let near = folder(&["id=7/wieght=2/a"], &[]);
    assert_says(
        &read::<Weighted>(near.path()).unwrap_err(),
        ErrorKind::Structure,
        &["\"wieght\""],
    );
    let both = folder(&["id=7/weight=2/wieght=3/a"], &[]);
    assert_eq!(read::<Weighted>(both.path()).unwrap()[0].weight, 2);
}
