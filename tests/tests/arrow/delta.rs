//! Delta tables, whose log says which files hold their rows.

use std::fs;

use extype::{ErrorKind, Result};
use serde_json::{Value, json};

use crate::folders::{folder, made, read_files};
use crate::types::*;

/// Reads a folder that holds the table `t`: its data files, and the actions in each file of its log.
fn delta(data: &[&str], log: &[(&str, &[Value])]) -> Result<Vec<i64>> {
    let data: Vec<String> = data.iter().map(|name| format!("t/{name}")).collect();
    let folder = folder(&Vec::from_iter(data.iter().map(String::as_str)), &[]);
    for (name, actions) in log {
        let lines: Vec<String> = actions.iter().map(Value::to_string).collect();
        fs::write(
            made(folder.path(), &format!("t/_delta_log/{name}")),
            lines.join("\n"),
        )
        .unwrap();
    }
    read(folder.path())
}

fn add(path: &str) -> Value {
    json!({"add": {"path": path}})
}

fn remove(path: &str) -> Value {
    json!({"remove": {"path": path}})
}

#[test]
fn a_delta_table_reads_if_its_log_lists_its_files() {
    assert_eq!(
        delta(
            &["a", "b c"],
            &[("0.json", &[add("a")]), ("1.json", &[add("b%20c")])]
        )
        .unwrap(),
        [0, 1]
    );
    assert_eq!(
        delta(
            &["a"],
            &[
                ("0.json", &[add("a")]),
                ("1.json", &[add("a"), remove("a")])
            ]
        )
        .unwrap(),
        [0]
    );
    assert_eq!(
        delta(&[], &[("0.json", &[add("a")]), ("1.json", &[remove("a")])]).unwrap(),
        [0; 0]
    );

    let sidecar = json!({"sidecar": {"path": "s.json"}});
    let log: [(_, &[_]); 4] = [
        ("7.checkpoint.1f.json", &[sidecar, remove("b")]),
        ("_sidecars/s.json", &[add("a")]),
        ("8.json", &[add("b")]),
        ("8.checkpoint.1.2.parquet", &[]),
    ];
    assert_eq!(delta(&["a", "b"], &log).unwrap(), [0, 1]);
}

#[test]
fn a_delta_table_whose_files_are_not_its_rows_is_refused() {
    let deleted = json!({"add": {"path": "b", "deletionVector": {"cardinality": 1}}});
    let mapped = |stored: &str| {
        let field =
            json!({"name": "value", "metadata": {"delta.columnMapping.physicalName": stored}});
        json!({"metaData": {"schemaString": json!({"fields": [field]}).to_string()}})
    };
    let after =
        |actions: &[Value]| delta(&["a", "b"], &[("0.json", &[add("a")]), ("1.json", actions)]);
    for (actions, kind, message) in [
        (
            vec![remove("a"), add("b")],
            ErrorKind::Format,
            "the folder has a, ",
        ),
        (vec![], ErrorKind::Format, "the folder has b, "),
        (
            vec![add("b"), add("c")],
            ErrorKind::Format,
            "the Delta log lists c, which the folder lacks",
        ),
        (
            vec![deleted],
            ErrorKind::Unsupported,
            "marks rows of b as deleted",
        ),
        (
            vec![add("b"), mapped("old")],
            ErrorKind::Unsupported,
            "\"value\" under another name",
        ),
    ] {
        assert_says(
            &after(&actions).unwrap_err(),
            kind,
            &["_delta_log: ", message],
        );
    }
    assert_eq!(after(&[add("b"), mapped("value")]).unwrap(), [0, 1]);
}

#[test]
fn chosen_files_of_a_delta_table_must_hold_its_rows() {
    let deleted = json!({"add": {"path": "k=1/c", "deletionVector": {"cardinality": 1}}});
    let log = [add("a"), add("k=1/b"), deleted]
        .map(|action| action.to_string())
        .join("\n");
    let table = folder(
        &["a", "k=1/b", "k=1/c", "old"],
        &[("_delta_log/0.json", &log)],
    );
    let open = |names: &[&str]| read_files::<i64>(names.iter().map(|name| table.path().join(name)));
    assert_eq!(open(&["k=1/b", "a"]).unwrap(), [1, 0]);
    assert_says(
        &open(&["a", "k=1/c"]).unwrap_err(),
        ErrorKind::Unsupported,
        &["k=1/c as deleted"],
    );
    assert_says(
        &open(&["old"]).unwrap_err(),
        ErrorKind::Format,
        &["old, which the Delta log does not list"],
    );
}
