use extype::ErrorKind::{DType, Format, Limit, Shape, Static, Structure, Unsupported};
use extype::oip::Codec;
use extype::{ErrorKind, Field};
use extype_tests::alloc::measure;

use crate::types::{Prompt, Tensors, Tokens};
use crate::{IDS, beside_ids, decode, with_ids};

#[track_caller]
fn assert_refused<T: Field>(json: &str, binary: &[u8], kind: ErrorKind, message: &str) {
    let error = decode::<T>(json, binary)
        .err()
        .expect("the request was accepted");
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}

#[test]
fn bad_data_names_its_input_wherever_the_name_stands() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (data, kind, message) in [
        (
            "[1, 2, 3]",
            Shape,
            "expected 2 elements for shape [1, 2], found 3",
        ),
        (
            "[[1], [2]]",
            Shape,
            "expected data that is flat or has the shape [1, 2], found shape [2, 1]",
        ),
        (
            "[[1], []]",
            Shape,
            "expected a row of 1, like those before it, at [1], found one of 0",
        ),
        (
            "[1, 1.5]",
            DType,
            "expected an element of i64 at [1], found 1.5",
        ),
        (
            "null",
            Structure,
            "expected `data` or `binary_data_size`, found neither",
        ),
        (&deep, Limit, "expected at most 64 axes, found more"),
    ] {
        let keys = format!(r#""datatype": "INT64", "shape": [1, 2], "data": {data}"#);
        let message = format!(r#"input "input_ids": {message}"#);
        assert_refused::<Tokens>(&with_ids(&keys), b"", kind, &message);
        assert_refused::<Tokens>(
            &format!(r#"{{"inputs": [{{{keys}, "name": "input_ids"}}]}}"#),
            b"",
            kind,
            &message,
        );
    }
}

#[test]
fn a_binary_size_that_lies_names_its_input() {
    for (size, bytes, kind, message) in [
        ("8", 8, Shape, "expected 16 bytes for i64[1, 2], found 8"),
        ("24", 24, Shape, "expected 16 bytes for i64[1, 2], found 24"),
        (
            "16",
            15,
            Format,
            "expected the 16 bytes of its `binary_data_size`, found 15 left in the body",
        ),
        (
            "16",
            17,
            Format,
            "expected the body to end after its `binary_data_size`, found 1 more bytes",
        ),
        (
            "-16",
            16,
            Static,
            r#"parameter "binary_data_size": expected a number of bytes, found -16"#,
        ),
    ] {
        let json = with_ids(&format!(
            r#""datatype": "INT64", "shape": [1, 2], "parameters": {{"binary_data_size": {size}}}"#
        ));
        assert_refused::<Tokens>(
            &json,
            &vec![0; bytes],
            kind,
            &format!(r#"input "input_ids": {message}"#),
        );
    }
    let both = with_ids(
        r#""datatype": "BOOL", "shape": [1], "data": [true], "parameters": {"binary_data_size": 1}"#,
    );
    assert_refused::<Tensors>(
        &both,
        &[1],
        Structure,
        r#"input "input_ids": expected `data` or `binary_data_size`, found both"#,
    );
}

#[test]
fn bad_binary_elements_name_their_input() {
    for (datatype, bytes) in [
        ("BOOL", &b"\x02"[..]),
        ("BYTES", b"\x01\0"),
        ("BYTES", b"\xff\xff\xff\xffa"),
        ("BYTES", b"\x01\0\0\0\xff"),
        ("BYTES", b"\0\0\0\0\0\0\0\0"),
    ] {
        let size = bytes.len();
        let json = with_ids(&format!(
            r#""datatype": "{datatype}", "shape": [1], "parameters": {{"binary_data_size": {size}}}"#
        ));
        let error = decode::<Tensors>(&json, bytes).unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with(r#"input "input_ids": expected"#),
            "{error}"
        );
    }
}

#[test]
fn a_huge_size_allocates_nothing() {
    for datatype in ["FP32", "BYTES"] {
        for elements in [
            r#""data": []"#,
            r#""data": [1]"#,
            r#""parameters": {"binary_data_size": 0}"#,
            r#""parameters": {"binary_data_size": 4000000000000}"#,
        ] {
            for shape in ["[1000000, 1000000]", "[18446744073709551615, 2]"] {
                let json = with_ids(&format!(
                    r#""datatype": "{datatype}", "shape": {shape}, {elements}"#
                ));
                let (error, usage) = measure(|| decode::<Tensors>(&json, b"").unwrap_err());
                assert!(
                    error.to_string().starts_with(r#"input "input_ids": "#),
                    "{error}"
                );
                assert!(usage.bytes < 16_384, "{usage:?}");
            }
        }
    }
}

#[test]
fn the_inputs_must_be_those_of_the_type() {
    let inputs = |inputs: &[&str]| format!(r#"{{"inputs": [{}]}}"#, inputs.join(","));
    let mask = r#"{"name": "attention_mask", "datatype": "BOOL", "shape": [1, 1], "data": [true]}"#;
    assert_refused::<Tokens>(
        &inputs(&[IDS, IDS]),
        b"",
        Structure,
        r#"input "input_ids": expected it once, found it twice"#,
    );
    assert_refused::<Tokens>(
        &inputs(&[IDS, &mask.replace("attention_", "")]),
        b"",
        Structure,
        "Tokens: 1 unused: `mask`",
    );
    assert_refused::<Tokens>(
        &inputs(&[&IDS.replace("input_ids", "inputIds")]),
        b"",
        Structure,
        r#"input "input_ids": Tokens.ids: 1 missing: `input_ids` (is it `inputIds`?); 1 unused: `inputIds`"#,
    );
    assert_refused::<Tokens>(
        &inputs(&[&IDS.replace("INT64", "INT32")]),
        b"",
        DType,
        r#"input "input_ids": Tokens.ids: 1 mismatched: `input_ids` (expected dtype i64, found i32)"#,
    );
    assert_refused::<Tokens>(
        &inputs(&[&IDS.replace("INT64", "int64")]),
        b"",
        Structure,
        r#"input "input_ids": unknown datatype "int64"; is it "INT64"?"#,
    );
    let error = decode::<Tokens>(&inputs(&[IDS, mask]), b"").unwrap_err();
    assert_eq!(
        (error.kind(), error.key().as_str()),
        (Shape, "attention_mask")
    );
    assert!(
        error
            .to_string()
            .starts_with(r#"input "attention_mask": Tokens.mask: axis 1 is 1"#),
        "{error}"
    );
}

#[test]
fn ranges_and_values_are_checked() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Limited {
        #[extype(shape = [batch @ 1.., 2], values = 0..8, rename = "input_ids")]
        ids: extype::Tensor<i64>,
    }
    for elements in [
        r#""shape": [1, 2], "data": [7, 8]"#,
        r#""shape": [0, 2], "data": []"#,
    ] {
        let error = decode::<Limited>(
            &with_ids(&format!(r#""datatype": "INT64", {elements}"#)),
            b"",
        )
        .unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with(r#"input "input_ids": Limited.ids"#),
            "{error}"
        );
    }
}

#[test]
fn a_bad_parameter_is_named() {
    let refusal = |parameters: &str| {
        decode::<Prompt>(
            &beside_ids(&format!(r#""parameters": {{{parameters}}}"#)),
            b"",
        )
        .unwrap_err()
    };
    assert_eq!(
        refusal("").to_string(),
        r#"parameter "max_tokens": limit: expected it among the request's `parameters`, found none"#
    );
    for (name, value) in [
        ("sampling.top_k", "256"),
        ("sampling.top_k", "1.5"),
        ("pooling", r#""Max""#),
        ("stop", r#"["."]"#),
    ] {
        let error = refusal(&format!(r#""max_tokens": 1, "{name}": {value}"#));
        assert!(
            error
                .to_string()
                .starts_with(&format!(r#"parameter "{name}": "#)),
            "{error}"
        );
    }
    assert_eq!(
        refusal(r#""max_tokens": 1, "temprature": 1"#).to_string(),
        "Prompt: no items for `past`, `stop`; 1 unused: `temprature`"
    );
    assert_eq!(
        refusal(r#""max_tokens": 1, "max_tokens": 2"#).kind(),
        Structure
    );
}

#[test]
fn a_bad_output_is_refused_before_the_model_runs() {
    for (outputs, kind, message) in [
        (
            r#"{"name": "input_id"}"#,
            Structure,
            r#"unknown output "input_id"; is it "input_ids"?"#,
        ),
        (
            r#"{"name": "input_ids"}, {"name": "input_ids"}"#,
            Structure,
            r#"output "input_ids": expected it once, found it twice"#,
        ),
        (
            r#"{"name": "input_ids", "parameters": {"classification": 2}}"#,
            Unsupported,
            r#"output "input_ids": the parameter "classification" is not supported"#,
        ),
    ] {
        assert_refused::<Tokens>(
            &beside_ids(&format!(r#""outputs": [{outputs}]"#)),
            b"",
            kind,
            message,
        );
    }
}

#[test]
fn a_body_that_is_no_request_is_refused() {
    assert_refused::<Tokens>(
        "[]",
        b"",
        Structure,
        "expected a request: an object with `inputs`, found an array",
    );
    assert_refused::<Tokens>("{}", b"", Structure, r#"the key "inputs" is missing"#);
    assert_refused::<Tokens>(
        r#"{"input": []}"#,
        b"",
        Structure,
        r#"unknown key "input"; is it "inputs"?"#,
    );
    assert_refused::<Tokens>(
        &format!(r#"{{"inputs": [{IDS}, {{"datatype": "BOOL", "shape": []}}]}}"#),
        b"",
        Structure,
        r#"input 1: the key "name" is missing"#,
    );
    let error = decode::<Tensors>(
        &with_ids(r#""datatype": "FP32", "shape": [1], "data": [NaN]"#),
        b"",
    )
    .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with(r#"input "input_ids": found a bare NaN"#),
        "{error}"
    );
}

#[test]
fn the_header_must_agree_with_the_body() {
    let json =
        with_ids(r#""datatype": "UINT8", "shape": [1], "parameters": {"binary_data_size": 1}"#);
    let body = [json.as_bytes(), b"\xff"].concat();
    let refusal = |header: Option<&str>| {
        Codec::<Tensors, ()>::new("")
            .decode(&body, header.map(str::as_bytes))
            .unwrap_err()
    };
    for header in ["", "-1", "x", "9999", "99999999999999999999999"] {
        assert!(
            refusal(Some(header))
                .to_string()
                .starts_with("expected the header inference-header-content-length")
        );
    }
    assert_eq!(refusal(Some("5")).kind(), Format);
    assert!(
        refusal(None)
            .to_string()
            .starts_with("binary inputs need the header inference-header-content-length")
    );
}
