use std::collections::BTreeMap;

use extype::ErrorKind::{DType, Format, Limit, Shape, Static, Structure, Unsupported};
use extype::{
    Complex, DynTensor, ErrorKind, ExtensionType, F8E4M3, Field, RaggedTensor, Tensor, TensorShape,
    f16, json,
};
use extype_tests::alloc::measure;

use crate::refusal;
use crate::types::{Expr, Tokens};

#[track_caller]
fn assert_refused<T: Field>(text: &str, kind: ErrorKind, message: &str) {
    let error = refusal::<T>(text);
    assert_eq!(
        (error.kind(), error.to_string().as_str()),
        (kind, message),
        "{text}"
    );
}

#[test]
fn a_bad_tensor_is_refused_with_its_place() {
    for (ids, kind, message) in [
        (
            "[[1, 2], [3]]",
            Shape,
            "expected a row of 2, like those before it, at [1], found one of 1",
        ),
        (
            "[[], [3]]",
            Shape,
            "expected a row of 0, like those before it, at [1], found one of 1",
        ),
        ("[[1], 2]", Shape, "expected an array at [1], found 2"),
        (
            "[[1], [[2]]]",
            Shape,
            "expected an element of u8 at [1, 0], found an array",
        ),
        (
            "[[1, 256]]",
            DType,
            "expected an element of u8 at [0, 1], found 256",
        ),
        (
            "[[-1]]",
            DType,
            "expected an element of u8 at [0, 0], found -1",
        ),
        (
            "[[1.5]]",
            DType,
            "expected an element of u8 at [0, 0], found 1.5",
        ),
        (
            "[[true]]",
            DType,
            "expected an element of u8 at [0, 0], found true",
        ),
        (
            "[[null]]",
            DType,
            "expected an element of u8 at [0, 0], found null",
        ),
        (
            r#"[["1"]]"#,
            DType,
            r#"expected an element of u8 at [0, 0], found "1""#,
        ),
        ("null", Structure, "expected a tensor, found null"),
        (
            r#"{"dtype": "u8", "shape": [2, 2], "data": [1, 2, 3]}"#,
            Shape,
            "expected 4 elements for shape [2, 2], found 3",
        ),
        (
            r#"{"dtype": "u8", "shape": [2, 1], "data": [[1, 2]]}"#,
            Shape,
            "expected data that is flat or has the shape [2, 1], found shape [1, 2]",
        ),
        (
            r#"{"dtype": "i8", "shape": [1, 1], "data": [1]}"#,
            DType,
            "expected dtype u8, found i8",
        ),
        (
            r#"{"data": [1, 256], "dtype": "u8", "shape": [1, 2]}"#,
            DType,
            "expected element 1 to fit u8, found 256",
        ),
        (
            r#"{"dtype": "u8", "shape": [-1], "data": []}"#,
            Shape,
            "expected a size, found -1",
        ),
        (
            r#"{"dtype": "u8", "data": []}"#,
            Structure,
            r#"the key "shape" is missing"#,
        ),
        (
            r#"{"data": [], "data": []}"#,
            Structure,
            r#"expected each key once, found "data" twice"#,
        ),
    ] {
        let text = format!(r#"{{"input_ids": {ids}}}"#);
        assert_refused::<Tokens>(&text, kind, &format!("Tokens.ids: {message}"));
        assert_eq!(refusal::<Tokens>(&text).key(), "input_ids");
    }
}

#[test]
fn no_number_is_changed_to_fit() {
    assert_refused::<Tensor<f32>>(
        "[1e39]",
        DType,
        "expected an element of f32 at [0], found 1e39",
    );
    assert_eq!(refusal::<Tensor<f16>>("[70000]").kind(), DType);
    assert_eq!(refusal::<Tensor<F8E4M3>>(r#"["Infinity"]"#).kind(), DType);
    assert_eq!(refusal::<Tensor<i64>>("[9007199254740993.0]").kind(), DType);
    assert_eq!(
        refusal::<Tensor<u64>>("[18446744073709551616]").kind(),
        DType
    );
    assert_eq!(refusal::<Tensor<bool>>("[1]").kind(), DType);
    assert_eq!(refusal::<Tensor<Complex<f32>>>("[1, 2, 3]").kind(), Shape);
    assert_refused::<(u8,)>("[256]", Static, "0: expected a value of u8, found 256");
    assert_refused::<i32>("1.5", Static, "expected a value of i32, found 1.5");
    assert_refused::<f32>("1e39", Static, "expected a value of f32, found 1e39");
    assert_refused::<char>(r#""ab""#, Static, r#"expected a value of char, found "ab""#);
}

#[test]
fn a_wrong_key_or_variant_is_refused() {
    assert_refused::<Tokens>(
        r#"{"inputIds": []}"#,
        Structure,
        r#"unknown key "inputIds"; is it "input_ids"?"#,
    );
    assert_refused::<Vec<Tokens>>(
        r#"[{"labels": []}]"#,
        Structure,
        r#"[0]: unknown key "labels"; expected one of "input_ids", "mask", "temperature""#,
    );
    assert_refused::<Tokens>(
        "{}",
        Structure,
        r#"Tokens.ids: the key "input_ids" is missing"#,
    );
    assert_refused::<Tokens>(
        r#"{"mask": null, "mask": null}"#,
        Structure,
        r#"Tokens.mask: expected each key once, found "mask" twice"#,
    );
    assert_refused::<BTreeMap<u8, u8>>(
        r#"{"1": 1, "1": 2}"#,
        Structure,
        "expected each key once, found 1 twice",
    );
    assert_refused::<BTreeMap<u8, u8>>(
        r#"{"01": 1}"#,
        Structure,
        r#"expected a key of type u8, found "01""#,
    );
    assert_refused::<Expr>(
        r#""nothing""#,
        Structure,
        r#"unknown variant "nothing"; is it "Nothing"?"#,
    );
    for text in [
        r#""Not""#,
        "{}",
        r#"{"Constant": 1, "Nothing": null}"#,
        r#"{"Both": ["Nothing"]}"#,
        "[]",
    ] {
        assert_eq!(refusal::<Expr>(text).kind(), Structure, "{text}");
    }
    assert_refused::<(u8, u8)>(
        "[1, 2, 3]",
        Structure,
        "expected an array of 2, found a longer one",
    );
    assert_eq!(refusal::<Option<Option<u8>>>("1").kind(), Structure);
    assert_eq!(refusal::<DynTensor>("[1]").kind(), Structure);
}

#[test]
fn the_types_own_checks_run() {
    assert_refused::<Vec<Tokens>>(
        r#"[{"input_ids": [[1, 2]], "mask": [[true]]}]"#,
        Shape,
        "[0].mask: axis 1 is 1, but `seq` is 2 (from Tokens.ids, axis 1); declared [rows, seq]",
    );
    assert!(
        json::from_str::<RaggedTensor<u8>>(r#"{"values": [1], "row_splits": [[0, 2]]}"#).is_err()
    );
    assert_eq!(
        refusal::<RaggedTensor<u8>>(r#"{"row_splits": [[0, "1"]]}"#).key(),
        "row_splits.0"
    );
}

#[test]
fn text_that_is_not_json_is_refused_with_its_place() {
    for bare in ["NaN", "Infinity", "-Infinity"] {
        let error =
            refusal::<BTreeMap<String, Tensor<f32>>>(&format!("{{\n\"é\": [1.0, {bare}]}}"));
        assert_eq!((error.kind(), error.key().as_str()), (Format, "é"));
        assert!(
            error
                .to_string()
                .contains("which Python writes but is not JSON"),
            "{error}"
        );
    }
    assert_refused::<Tokens>(
        r#"{"mask": [[true"#,
        Format,
        "Tokens.mask: malformed JSON: EOF while parsing a list at line 1 column 15",
    );
    assert_refused::<u8>(
        "1 2",
        Format,
        "malformed JSON: trailing characters at line 1 column 3",
    );
    assert!(
        json::from_slice::<u8>(b"\xff\xfe1\0")
            .unwrap_err()
            .to_string()
            .starts_with("expected JSON in UTF-8")
    );
}

#[test]
fn what_is_taken_for_json_is_named() {
    for (text, cause) in [
        ("// a note\n[1]", "a comment at line 1 column 1"),
        ("[1, /* two */ 2]", "a comment at line 1 column 5"),
        ("```json\n[1]\n```", "a Markdown fence"),
        ("[None]", "`json.dumps`"),
        (" \n", "found no text"),
    ] {
        let error = refusal::<Vec<u8>>(text);
        assert!(
            error.kind() == Format && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_million_brackets_are_refused() {
    #[derive(Clone, ExtensionType)]
    struct Tree {
        children: Vec<Tree>,
    }
    let brackets = "[".repeat(1_000_000);
    assert_refused::<Tokens>(
        &format!(r#"{{"input_ids": {brackets}"#),
        Limit,
        "Tokens.ids: expected at most 64 axes, found more",
    );
    assert_eq!(
        refusal::<DynTensor>(&format!(r#"{{"data": {brackets}"#)).kind(),
        Limit
    );
    assert_eq!(refusal::<Tokens>(&brackets).kind(), Structure);
    assert_eq!(refusal::<TensorShape>(&brackets).kind(), Format);
    assert_eq!(
        refusal::<Tree>(&r#"{"children":["#.repeat(100_000)).kind(),
        Limit
    );
    assert_eq!(refusal::<Expr>(&r#"{"Not":"#.repeat(100_000)).kind(), Limit);
}

#[test]
fn no_size_is_allocated_before_its_elements_are_seen() {
    for dtype in ["f32", "string"] {
        let text = format!(r#"{{"dtype": "{dtype}", "shape": [1000000, 1000000], "data": []}}"#);
        let (error, usage) = measure(|| refusal::<DynTensor>(&text));
        assert_eq!(error.kind(), Shape);
        assert!(usage.bytes < 4096, "{usage:?}");
    }
}

#[test]
fn an_opaque_field_is_stored_only_at_its_default() {
    #[derive(Clone, ExtensionType)]
    struct Cached {
        #[extype(opaque, default)]
        cache: Vec<u8>,
    }
    let cached = Cached::new().unwrap();
    crate::assert_form(cached.clone(), r#"{"cache":null}"#);
    let error = json::to_string(&[cached.with_cache(vec![1]).unwrap()]).unwrap_err();
    assert_eq!(
        (error.kind(), error.key().as_str()),
        (Unsupported, "0.cache")
    );
    assert_eq!(refusal::<Cached>(r#"{"cache": [1]}"#).kind(), Static);
}
