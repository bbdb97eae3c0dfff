//! The corpus passes, and the runner fails what it should.

use std::fs;
use std::process::Command;

use extype_tests::conformance::{Report, families};

fn corpus(family: &str) -> String {
    format!("{}/conformance/{family}.jsonl", env!("CARGO_MANIFEST_DIR"))
}

/// Whether the binary succeeds, and its last line.
fn run_binary(files: &[String]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_conformance"))
        .args(files)
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    (
        output.status.success(),
        printed.lines().last().unwrap_or("").into(),
    )
}

#[test]
fn every_family_passes() {
    for family in families() {
        let cases = fs::read_to_string(corpus(family)).unwrap();
        let mut report = Report::default();
        report.run_lines(family, &cases);
        assert_eq!(report.passed, cases.lines().count(), "{report}");
    }
}

#[test]
fn the_binary_counts_and_sets_its_status() {
    assert_eq!(
        run_binary(&[corpus("shape")]),
        (true, "717 passed, 0 failed".into())
    );
    assert_eq!(
        run_binary(&[corpus("shape"), corpus("absent")]),
        (false, "717 passed, 1 failed".into())
    );
    assert!(!run_binary(&[]).0);
}

#[test]
fn a_wrong_answer_or_a_case_that_cannot_run_fails() {
    let cases = [
        r#"{"id":"shape-1","op":"is_fully_defined","a":[2],"expect":{"ok":false}}"#,
        r#"{"id":"shape-2","op":"with_rank","a":[2],"rank":2,"expect":{"error":"dtype"}}"#,
        r#"{"id":"shape-3","op":"transpose","a":[2],"expect":{"error":"invalid"}}"#,
        r#"{"id":"shape-4","op":"is_fully_defined","expect":{"ok":false}}"#,
        r#"{"id":"shape-5","op":"is_fully_defined","a":[2]}"#,
        r#"{"id":"colour-1","expect":{"ok":null}}"#,
        "{",
    ];
    let mut report = Report::default();
    report.run_lines("cases", &cases.join("\n"));
    assert_eq!((report.passed, report.failures.len()), (0, cases.len()));
}
