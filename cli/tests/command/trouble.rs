use std::fs;
use std::process::Stdio;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use extype::arrow::{Columns, Writer};
use parquet::arrow::ArrowWriter;
use tempfile::tempdir;

use crate::{command, extype, fixture, write, zeros};

const FILES: [&str; 6] = [
    "arrays/views.safetensors",
    "arrays/training.pt",
    "arrays/numbers.npz",
    "onnx/optionals.onnx",
    "arrow/everything-v1.parquet",
    "arrow/everything-v1.arrow",
];

#[test]
fn a_missing_or_truncated_file_gets_one_line_with_its_name() {
    let folder = tempdir().unwrap();
    extype(&[&"inspect", &folder.path()]).fails_with("found none");
    extype(&[&"diff", &"absent.pt", &"absent.pt"]).fails_with("absent.pt");
    for whole in FILES.map(fixture) {
        let bytes = fs::read(&whole).unwrap();
        let path = folder.path().join(whole.file_name().unwrap());
        for len in [0, 7, bytes.len() / 2, bytes.len() - 1] {
            fs::write(&path, &bytes[..len]).unwrap();
            for subcommand in ["inspect", "generate"] {
                extype(&[&subcommand, &path]).fails_with(path.to_str().unwrap());
            }
        }
    }
}

#[test]
fn a_damaged_file_gets_an_answer_or_one_line() {
    let folder = tempdir().unwrap();
    for whole in FILES.map(fixture) {
        let bytes = fs::read(&whole).unwrap();
        let path = folder.path().join(whole.file_name().unwrap());
        for position in (0..bytes.len()).step_by(bytes.len() / 40) {
            let mut damaged = bytes.clone();
            damaged[position] ^= 0x81;
            fs::write(&path, damaged).unwrap();
            let outcome = extype(&[&"generate", &path]);
            if outcome.status != 0 {
                outcome.fails_with(path.to_str().unwrap());
            }
        }
    }
}

#[test]
fn a_data_set_that_is_mixed_or_incomplete_is_refused() {
    let columns = Columns::<u8>::declared().unwrap();
    let mut stream = Vec::new();
    let mut writer = Writer::ipc_stream(&mut stream, &columns).unwrap();
    writer.write(&7).unwrap();
    writer.finish().unwrap();
    for (names, cut, message) in [
        (&["test.arrow", "train.arrow"][..], 0, "expected one split"),
        (&["part-0-of-2.arrow"], 0, "found no part 1"),
        (&["part-0.arrow"], 8, "no end marker"),
    ] {
        let folder = tempdir().unwrap();
        for name in names {
            fs::write(folder.path().join(name), &stream[..stream.len() - cut]).unwrap();
        }
        for subcommand in ["inspect", "generate"] {
            extype(&[&subcommand, &folder.path()]).fails_with(message);
        }
    }
}

#[test]
fn a_column_that_is_a_time_in_only_one_file_is_left_out() {
    let folder = tempdir().unwrap();
    let plain: ArrayRef = Arc::new(Int64Array::from(vec![1]));
    let time: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![1]));
    for (name, at) in [("a", time), ("b", plain.clone())] {
        let table = RecordBatch::try_from_iter([("id", plain.clone()), ("at", at)]).unwrap();
        let file = fs::File::create(folder.path().join(name)).unwrap();
        let mut writer = ArrowWriter::try_new(file, table.schema(), None).unwrap();
        writer.write(&table).unwrap();
        writer.close().unwrap();
    }
    let outcome = extype(&[&"generate", &folder.path()]);
    assert!(
        outcome
            .exits(0)
            .contains("Left out: \"at\", on which the files differ.")
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = tempdir().unwrap();
    let a = write(folder.path().join("a"), &[("a", zeros(&[1]))]);
    let b = write(folder.path().join("b"), &[("b", zeros(&[1]))]);
    for (mut command, status) in [
        (command(&[&"inspect", &a]), 0),
        (command(&[&"diff", &a, &b]), 1),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = command
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &*output.stderr),
            (Some(status), &[][..])
        );
    }
}

#[test]
fn each_help_has_an_example() {
    for subcommand in ["generate", "inspect", "diff", "convert"] {
        assert!(
            extype(&[&subcommand, &"--help"])
                .exits(0)
                .contains(&format!("Example:\n  extype {subcommand} "))
        );
    }
}
