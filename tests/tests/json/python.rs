//! Against Python's json and jsonschema, through `python/json/peer.py`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use extype::{DynTensor, ExtensionType, Field, Tensor, f16, json};

use crate::types::{Everything, Expr, Tokens};
use extype_tests::random::{bits, random};

#[track_caller]
fn peer(action: &str, input: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/json/peer.py");
    let mut python = Command::new("python");
    let mut child = python
        .args([script, action])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// The documents that jsonschema judges otherwise than `is_valid` says.
#[track_caller]
fn misjudged<T: Field>(documents: &[impl AsRef<str>], is_valid: bool) -> Vec<&str> {
    let documents: Vec<&str> = documents.iter().map(AsRef::as_ref).collect();
    let input = format!("[{}, [{}]]", json::schema::<T>(), documents.join(","));
    let verdicts: Vec<bool> = json::from_str(&peer("validate", &input)).unwrap();
    assert_eq!(verdicts.len(), documents.len());
    documents
        .into_iter()
        .zip(verdicts)
        .filter(|&(_, verdict)| verdict != is_valid)
        .map(|(text, _)| text)
        .collect()
}

#[test]
fn what_numpy_lists_is_read_bit_for_bit() {
    #[derive(Clone, ExtensionType)]
    struct Arrays {
        float16: Tensor<f16>,
        float32: Tensor<f32>,
        float64: Tensor<f64>,
        int64: Tensor<i64>,
        uint64: Tensor<u64>,
        bool: Tensor<bool>,
    }
    type Raw = BTreeMap<String, Vec<u8>>;
    let (arrays, raw): (Arrays, Raw) = json::from_str(&peer("write-arrays", "")).unwrap();
    for (name, tensor) in extype::tree::to_named(&arrays).unwrap() {
        assert_eq!(
            tensor,
            DynTensor::from_bytes(name.parse().unwrap(), [4, 5, 50], &raw[&name]).unwrap()
        );
    }
}

#[test]
fn pythons_bare_nan_is_named() {
    let error = crate::refusal::<Tensor<f32>>(&peer("write-nan", ""));
    assert!(error.to_string().contains("bare NaN"), "{error}");
}

#[test]
fn a_value_survives_pythons_loads_and_dumps() {
    let values: Vec<Everything> = (0..64).map(random).collect();
    let echoed = peer("echo", &json::to_string(&values).unwrap());
    assert!(bits(&json::from_str::<Vec<Everything>>(&echoed).unwrap()) == bits(&values));
}

#[test]
fn the_schema_admits_what_we_write() {
    fn written<T: Field>() -> Vec<String> {
        (0..64)
            .map(|seed| json::to_string(&random::<T>(seed)).unwrap())
            .collect()
    }
    assert_eq!(
        misjudged::<Everything>(&written::<Everything>(), true),
        [""; 0]
    );
    assert_eq!(misjudged::<Expr>(&written::<Expr>(), true), [""; 0]);
    assert_eq!(
        misjudged::<Tokens>(&[r#"{"input_ids": [[1]]}"#], true),
        [""; 0]
    );
}

#[test]
fn the_schema_has_ranges_lengths_and_classes() {
    #[derive(Clone, ExtensionType)]
    struct Limited {
        #[extype(shape = [rows @ 1..=2, ..3])]
        ids: Option<Tensor<u8>>,
        #[extype(shape = [.., 2..])]
        wide: Option<Tensor<u8>>,
        #[extype(len = 1..=2)]
        lists: Option<Vec<Vec<u8>>>,
        #[extype(len = 1)]
        named: Option<BTreeMap<String, u8>>,
        #[extype(dtype = float)]
        any: Option<DynTensor>,
    }
    let wrong = [
        r#"{"ids": []}"#,
        r#"{"ids": [[1], [1], [1]]}"#,
        r#"{"ids": [[1, 2, 3]]}"#,
        r#"{"ids": {"dtype": "u8", "shape": [3, 0], "data": []}}"#,
        r#"{"wide": [[1], [1]]}"#,
        r#"{"lists": []}"#,
        r#"{"lists": [[], [], []]}"#,
        r#"{"named": {}}"#,
        r#"{"named": {"a": 1, "b": 2}}"#,
        r#"{"any": {"dtype": "i32", "shape": [], "data": [1]}}"#,
    ];
    assert_eq!(misjudged::<Limited>(&wrong, false), [""; 0]);
    assert!(
        wrong
            .iter()
            .all(|text| json::from_str::<Limited>(text).is_err())
    );

    let right = [
        r#"{"ids": [[1, 2], [1, 2]], "wide": [[1, 2, 3]], "lists": [[], [1, 2, 3]], "named": {"a": 1}}"#,
        r#"{"ids": {"dtype": "u8", "shape": [1, 0], "data": []}, "any": {"dtype": "bf16", "shape": [], "data": [1]}}"#,
    ];
    assert_eq!(misjudged::<Limited>(&right, true), [""; 0]);
    assert!(
        right
            .iter()
            .all(|text| json::from_str::<Limited>(text).is_ok())
    );
}

#[test]
fn the_schema_refuses_what_we_refuse() {
    #[derive(Clone, ExtensionType)]
    struct Scene {
        #[extype(shape = [_, 2])]
        points: Option<Tensor<u8>>,
        #[extype(shape = [.., 3])]
        colors: Option<Tensor<f32>>,
        #[extype(shape = [2, ..])]
        any: Option<DynTensor>,
        mode: Option<Expr>,
    }
    let wrong = [
        r#"{"points": [1, 2]}"#,
        r#"{"points": [[[1, 2], [1, 2]]]}"#,
        r#"{"points": [[1, 2, 3]]}"#,
        r#"{"points": [[1]]}"#,
        r#"{"points": [[1, 256]]}"#,
        r#"{"points": [[1, 1.5]]}"#,
        r#"{"points": {"dtype": "u8", "shape": [0], "data": []}}"#,
        r#"{"points": {"dtype": "u8", "shape": [0, 3], "data": []}}"#,
        r#"{"points": {"dtype": "i8", "shape": [0, 2], "data": []}}"#,
        r#"{"colors": 1}"#,
        r#"{"colors": [[[1, 2]]]}"#,
        r#"{"colors": [1, 2, "nan"]}"#,
        r#"{"any": [1, 2]}"#,
        r#"{"any": {"dtype": "u8", "shape": [1], "data": [1]}}"#,
        r#"{"mode": "Not"}"#,
        r#"{"mode": {"Call": {"arguments": []}}}"#,
        r#"{"point": null}"#,
    ];
    assert_eq!(misjudged::<Scene>(&wrong, false), [""; 0]);
    assert!(
        wrong
            .iter()
            .all(|text| json::from_str::<Scene>(text).is_err())
    );

    let right = [
        r#"{"points": [[1, 2]], "colors": [[[1, 2, "NaN"]]]}"#,
        r#"{"colors": [1, 2, 3]}"#,
    ];
    assert_eq!(misjudged::<Scene>(&right, true), [""; 0]);
}
