//! Where the generated types have their rows.

use std::path::Path;

use tempfile::tempdir;

use super::samples;
use crate::{extype, fixture};

#[track_caller]
fn assert_has(file: &Path, expected: &[&str]) {
    let module = extype(&[&"generate", &file]).exits(0);
    for text in expected {
        assert!(module.contains(text), "{text:?} is not in\n{module}");
    }
}

#[test]
fn a_label_that_starts_every_pattern_is_the_rows() {
    let both = [
        "#[extype(rows = n)]\npub struct Input",
        "#[extype(rows = n)]\npub struct Output",
    ];
    assert_has(&fixture("onnx/strings.onnx"), &both);
    let nested = [
        "#[extype(rows = batch)]\npub struct Input",
        "#[extype(rows = batch)]\npub struct Output",
    ];
    assert_has(&fixture("onnx/cache.onnx"), &nested);
}

#[test]
fn batch_is_the_rows_on_any_axis_and_keeps_its_name() {
    let input = "#[extype(rows = batch)]\npub struct Input {\n    #[extype(shape = [time, batch])]";
    assert_has(&fixture("onnx/time_major.onnx"), &[input]);
}

#[test]
fn an_output_that_a_branch_leaves_empty_has_no_names() {
    assert_has(
        &fixture("onnx/merged.onnx"),
        &[
            "shape = [batch_size, frames_out, 2])]\n    encoder",
            "shape = [batch_size, 2])]\n    logits",
            "shape = [_, _, 2])]\n    encoder",
        ],
    );
}

#[test]
fn saved_types_keep_what_they_declared() {
    let folder = tempdir().unwrap();
    assert_has(
        &samples::declared(folder.path().join("saved")),
        &[
            "#[extype(rows = envs)]\npub struct Model",
            "#[extype(shape = [depth @ 1..=8, envs @ .., {self.width}])]\n    memory",
            "#[extype(shape = [2 * depth], shared)]\n    scale",
            "#[extype(len = envs)]\n    names",
            "#[extype(dims(batch = envs))]\n    tied",
            // The enum holds a struct with a `depth` too.
            "#[extype(dims(batch = _, depth = _), shared)]\n    apart",
            "Some(#[extype(shared)] Part)",
            // The file does not show the tensor that had `spare` alone.
            "#[extype(shared)]\n    absent: Option<()>,\n    #[extype(shape = [_], shared)]\n    doubled",
        ],
    );
}
