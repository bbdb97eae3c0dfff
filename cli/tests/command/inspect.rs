use extype::Tensor;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{extype, fixture, vector, write, zeros};

#[test]
fn only_layers_that_are_alike_fold() {
    let folder = tempdir().unwrap();
    let mut tensors = vec![
        ("out.weight".to_owned(), zeros(&[500, 2])),
        ("h.03".to_owned(), zeros(&[])),
    ];
    for layer in [0, 1, 2, 3, 10] {
        tensors.extend((0..2).map(|expert| (format!("h.{layer}.e.{expert}"), zeros(&[3]))));
        tensors.push((
            format!("h.{layer}.bias"),
            zeros(&[if layer == 2 { 2 } else { 1 }]),
        ));
    }
    let rows = extype(&[
        &"inspect",
        &write(folder.path().join("model.safetensors"), &tensors),
    ])
    .rows(0);
    assert!(
        rows[0].ends_with("model.safetensors: 17 tensors, 1,037 elements, 4.15 kB"),
        "{}",
        rows[0]
    );
    let expected = [
        "metadata format: pt",
        "",
        "key holds elements bytes",
        "h 37 148 B",
        "{0..1,3,10} 28 112 B",
        "bias f32[1] 4 16 B",
        "e.{0..1} f32[3] 24 96 B",
        "2 8 32 B",
        "bias f32[2] 2 8 B",
        "e.{0..1} f32[3] 6 24 B",
        "03 f32[] 1 4 B",
        "out.weight f32[500, 2] 1,000 4.00 kB",
    ];
    assert_eq!(rows[1..], expected);
    assert_eq!(extype(&[&"inspect", &folder.path()]).rows(0), rows);
}

#[test]
fn stats_count_nans_and_keep_large_integers() {
    let folder = tempdir().unwrap();
    let long =
        Tensor::from_vec((0..40_001).map(|number| number as f32).collect(), [40_001]).unwrap();
    let tensors = [
        ("some", vector([1.0f32, f32::NAN, -4.0])),
        ("all", vector([f64::NAN])),
        ("huge", vector([f64::MAX, f64::MAX])),
        ("endless", vector([f32::NEG_INFINITY, 0.0])),
        ("ids", vector([u64::MAX, u64::MAX - 1])),
        ("long", long.into()),
        ("none", zeros(&[0])),
        ("text", vector(["a".to_owned()])),
    ];
    let path = write(folder.path().join("a.safetensors"), &tensors);
    let all: Value = extype(&[&"inspect", &path, &"--stats", &"--json"])
        .exits(0)
        .parse()
        .unwrap();
    let stats = |key: &str| {
        let tensor = all["tensors"]
            .as_array()
            .unwrap()
            .iter()
            .find(|tensor| tensor["key"] == key)
            .unwrap();
        Value::from_iter(["min", "max", "mean", "nans"].map(|name| tensor["stats"][name].clone()))
    };
    assert_eq!(stats("some"), json!([-4.0, 1.0, -1.5, 1]));
    assert_eq!(stats("all"), json!([null, null, null, 1]));
    assert_eq!(stats("huge"), json!([f64::MAX, f64::MAX, f64::MAX, 0]));
    assert_eq!(stats("endless"), json!(["-Infinity", 0.0, "-Infinity", 0]));
    assert_eq!(
        stats("ids"),
        json!([u64::MAX - 1, u64::MAX, u64::MAX as f64, 0])
    );
    assert_eq!(stats("none"), json!([null, null, null, 0]));
    assert_eq!(stats("text"), json!([null, null, null, null]));
    let rows = extype(&[&"inspect", &path, &"--stats"]).rows(0);
    assert!(
        rows.contains(&"long f32[40001] 40,001 160.00 kB 0.0 40000.0 20000.0 0".into()),
        "{rows:#?}"
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let folder = tempdir().unwrap();
    let key = "a\u{1b}[2J\n\u{7f}\u{9b}\u{202e}b";
    let path = folder.path().join("\u{1b}.safetensors");
    let saver = extype::safetensors::Saver::new().metadata(key, key);
    saver
        .save(
            &std::collections::BTreeMap::from([(key.to_owned(), (zeros(&[1]), key.to_owned()))]),
            &path,
        )
        .unwrap();
    let other = write(
        folder.path().join("other.safetensors"),
        &[("x", zeros(&[1]))],
    );
    let json = extype(&[&"inspect", &path, &"--json"]).exits(0);
    assert_eq!(json.parse::<Value>().unwrap()["metadata"][key], key);
    let outputs = [
        json,
        extype(&[&"inspect", &path]).exits(0),
        extype(&[&"diff", &path, &other]).exits(1),
        extype(&[&"inspect", &folder.path().join(key)]).err,
    ];
    for output in outputs {
        assert!(
            output.contains("[2J") && !output.contains("[2J\n"),
            "{output}"
        );
        assert!(
            output
                .chars()
                .all(|letter| letter == '\n' || (' '..='~').contains(&letter)),
            "{output:?}"
        );
    }
}

#[test]
fn statics_and_python_values_show() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run.safetensors");
    extype::safetensors::save(&(zeros(&[2]), 200u64, "en".to_owned()), &path).unwrap();
    assert_eq!(
        extype(&[&"inspect", &path]).rows(0)[4..],
        ["0 f32[2] 2 8 B", "1 200", "2 \"en\""]
    );
    assert!(
        extype(&[&"inspect", &fixture("arrays/unreadable.pt")])
            .exits(0)
            .contains("an object of `posix.mkdir`")
    );
}

#[test]
fn models_and_data_sets_show_their_signatures() {
    let rows = extype(&[&"inspect", &fixture("onnx/cache.onnx")]).rows(0);
    assert_eq!(
        rows[7..],
        [
            "outputs",
            "present.{0..10}",
            "key f32[batch, past + seq, 2]",
            "value f32[batch, past + seq, 2]"
        ]
    );
    let rows = extype(&[&"inspect", &fixture("onnx/optionals.onnx")]).rows(0);
    assert_eq!(
        rows[3..6],
        ["bias optional f32[n]", "scale optional f32[]", "x f32[n]"]
    );
    let model: Value = extype(&[&"inspect", &fixture("onnx/named_classes.onnx"), &"--json"])
        .exits(0)
        .parse()
        .unwrap();
    assert_eq!(model["inputs"][0]["shape"], json!(["n", 3]));
    assert_eq!(
        model["outputs"][1]["type"],
        "sequence of map from string to f32[]"
    );

    let folder = fixture("arrow/producers/datasets-saved");
    let data: Value = extype(&[&"inspect", &folder.join("train"), &"--json"])
        .exits(0)
        .parse()
        .unwrap();
    assert_eq!(data["files"].as_array().unwrap().len(), 2);
    extype(&[&"inspect", &folder]).fails_with("expected one split");
    extype(&[&"inspect", &folder.join("train"), &"--stats"])
        .fails_with("expected a checkpoint, found a data set");
}
