//! Hudi and Iceberg tables, which keep old files beside the current ones.

use extype::ErrorKind;
use serde_json::json;

use crate::folders::{folder, numbers, read_files};
use crate::types::*;

const OLD: &str = "2024/a-0_0-1-1_100.parquet";
const OTHER: &str = "2024/b-0_0-1-1_200.parquet";
const NEW: &str = "2024/a-0_0-2-2_200.parquet";
const FIRST: (&str, &str) = (".hoodie/100.commit", "{}");
const SECOND: (&str, &str) = (".hoodie/200.commit", "{}");
const STARTED: (&str, &str) = (".hoodie/200.inflight", "");

#[test]
fn a_hudi_table_that_was_only_added_to_reads() {
    assert_eq!(
        numbers(&[OLD, OTHER], &[FIRST, STARTED, SECOND]).unwrap(),
        [0, 1]
    );
    let timeline = [
        (".hoodie/timeline/200.inflight", ""),
        (".hoodie/timeline/200_201.commit", ""),
    ];
    assert_eq!(numbers(&[OLD, OTHER], &timeline).unwrap(), [0, 1]);
}

#[test]
fn a_hudi_file_that_is_not_current_is_refused() {
    let replaced = (
        ".hoodie/200.replacecommit",
        r#"{"partitionToReplaceFileIds": {"2024": ["a-0"]}}"#,
    );
    for (data, other, message) in [
        (
            [OLD, NEW],
            SECOND,
            "_100.parquet: this file of a Hudi table was replaced",
        ),
        (
            [OLD, OTHER],
            replaced,
            "_100.parquet: this file of a Hudi table was replaced",
        ),
        (
            [OLD, NEW],
            STARTED,
            "_200.parquet: this file of a Hudi table is from a write that has not",
        ),
        (
            [OLD, OTHER],
            ("2024/.a-0_100.log.1_0-3-3", ""),
            "has changes in a log file",
        ),
    ] {
        let table = folder(&data, &[FIRST, other]);
        let at = |name| table.path().join(name);
        for rows in [
            read::<i64>(table.path()),
            read(at("2024")),
            read_files(data.map(at)),
        ] {
            assert_says(&rows.unwrap_err(), ErrorKind::Unsupported, &[message]);
        }
    }
    let table = folder(&[OLD, NEW], &[FIRST, SECOND]);
    assert_eq!(read_files::<i64>([table.path().join(NEW)]).unwrap(), [1]);
}

#[test]
fn the_data_of_an_iceberg_table_reads_if_it_is_just_the_current_snapshot() {
    let with_totals = |data: &str, deletes: &str, part: &str| {
        let summary = json!({"total-data-files": data, "total-delete-files": deletes});
        let snapshots = json!([{"snapshot-id": 1}, {"snapshot-id": 2, "summary": summary}]);
        let latest = json!({"format-version": 2, "current-snapshot-id": 2, "snapshots": snapshots});
        let versions = [
            ("metadata/v9.metadata.json", "{}"),
            ("metadata/v10.metadata.json", &latest.to_string()),
        ];
        let table = folder(&["data/k=1/a.parquet", "data/k=2/b.parquet"], &versions);
        read::<i64>(table.path().join(part))
    };
    assert_eq!(with_totals("2", "0", "data").unwrap(), [0, 1]);
    assert_eq!(with_totals("2", "0", "data/k=2").unwrap(), [1]);
    for part in ["", "data", "data/k=2"] {
        let error = with_totals("1", "0", part).unwrap_err();
        assert_says(
            &error,
            ErrorKind::Unsupported,
            &["v10.metadata.json: ", "has 1 of the 2 files"],
        );
    }
    assert_says(
        &with_totals("2", "1", "data").unwrap_err(),
        ErrorKind::Unsupported,
        &["deleted"],
    );
}
