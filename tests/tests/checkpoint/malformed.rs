use std::collections::BTreeMap;

use extype::{DType, DynTensor, ErrorKind, Tensor};
use extype::{Loader, safetensors};
use serde_json::{Value, json};

use crate::memory::largest_allocation;
use crate::{Scratch, file, load_all, one, sample, split};

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let (outcomes, largest) = largest_allocation(|| load_all::<BTreeMap<String, DynTensor>>(bytes));
    assert!(
        largest <= bytes.len().max(4096),
        "allocated {largest} bytes"
    );
    let errors = outcomes.map(Result::unwrap_err);
    for error in &errors {
        assert!(
            error.to_string().contains(cause) && error.to_string().len() < 600,
            "{error}"
        );
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
    }
    assert!(
        errors[..2]
            .iter()
            .all(|error| error.to_string().contains("model.safetensors: "))
    );
}

fn entry(dtype: &str, shape: &[u64], offsets: [u64; 2]) -> Value {
    json!({"dtype": dtype, "shape": shape, "data_offsets": offsets})
}

fn ours(tensor: impl Into<DynTensor>) -> Vec<u8> {
    safetensors::to_bytes(&BTreeMap::from([("a".to_string(), tensor.into())])).unwrap()
}

fn with_metadata(bytes: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let (mut header, data) = split(bytes);
    let mut metadata =
        serde_json::from_str(header["__metadata__"]["extype"].as_str().unwrap()).unwrap();
    edit(&mut metadata);
    header["__metadata__"]["extype"] = metadata.to_string().into();
    file(header, data)
}

#[test]
fn a_file_cut_anywhere_gives_both_sizes() {
    let bytes = ours(sample(DType::F32));
    let data_start = bytes.len() - split(&bytes).1.len();
    for size in 0..bytes.len() {
        let expected = match size {
            0..8 => "at least 8".into(),
            _ if size < data_start => format!("at least {data_start}"),
            _ => bytes.len().to_string(),
        };
        assert_refused(
            &bytes[..size],
            &format!("truncated: expected {expected} bytes, found {size}"),
        );
    }
    assert_refused(
        &[&bytes[..], &[0]].concat(),
        "expected the file to end with its last tensor",
    );
}

#[test]
fn lying_lengths_and_offsets() {
    let claiming = |length: u64| [&length.to_le_bytes()[..], b"{}"].concat();
    assert_refused(
        &claiming(u64::MAX),
        "found a length of 18446744073709551615 in a file of 10 bytes",
    );
    assert_refused(
        &claiming(99_000_000),
        "expected at least 99000008 bytes, found 10",
    );
    let one = |shape: &[u64], offsets| file(json!({"a": entry("U8", shape, offsets)}), &[0; 4]);
    assert_refused(&one(&[1 << 40], [0, 1 << 40]), "truncated");
    assert_refused(
        &one(&[u64::MAX], [0, u64::MAX]),
        "tensor `a`: expected ascending offsets",
    );
    assert_refused(&one(&[4], [4, 0]), "found [4, 0]");
    assert_refused(
        &one(&[5], [0, 4]),
        "expected 5 bytes for U8[5], found the offsets [0, 4]",
    );
    assert_refused(&one(&[u64::MAX; 3], [0, 4]), "expected countless bytes");
    assert_refused(
        &one(&[3], [1, 4]),
        "expected the offset 0, found 1, which leaves a gap",
    );
    assert_refused(&one(&[1; 1000], [0, 4]), "expected at most 64 axes");
    assert_refused(
        &file(json!({"a": entry("U8", &[0, u64::MAX, 2], [0, 0])}), &[]),
        "overflows",
    );
    let overlapping = json!({"a": entry("U8", &[3], [0, 3]), "b": entry("U8", &[2], [2, 4])});
    assert_refused(
        &file(overlapping, &[0; 4]),
        "tensor `b`: expected the offset 3, found 2, which overlaps `a`",
    );
}

#[test]
fn bad_json() {
    let empty = entry("U8", &[0], [0, 0]);
    assert_refused(
        &file(format!(r#"{{"a":{empty},"\u0061":{empty}}}"#), &[]),
        "found the duplicate `a`",
    );
    assert_refused(
        &file(r#"{"__metadata__":{},"__metadata__":{}}"#, &[]),
        "duplicate field `__metadata__`",
    );
    assert_refused(
        &file(r#"{"__metadata__":{"k":"","k":""}}"#, &[]),
        "found the duplicate `k`",
    );
    assert_refused(
        &file(json!({"a": entry("F31", &[], [0, 0])}), &[]),
        "dtype, found `F31`",
    );
    assert_refused(
        &file(json!({"a": {"dtype": "U8", "shape": [-1]}}), &[]),
        "`a`: invalid value",
    );
    assert_refused(
        &file(json!({"a": {"shape": 1}}), &[]),
        "expected a list of sizes",
    );
    assert_refused(&file(json!({"__metadata__": 1}), &[]), "expected an object");
    assert_refused(&file(" []", &[]), "expected an object of tensors");
    assert_refused(&file(r#"{"a":"#, &[]), "malformed header");
    assert_refused(&file("", &[]), "malformed header");
}

#[test]
fn other_kinds_of_file() {
    assert_refused(
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
        "a Git LFS pointer",
    );
    assert_refused(b"\x80\x04\x95\x05\0\0\0\0\0\0\0}\x94.", "a Python pickle");
    assert_refused(b"<!DOCTYPE html>", "a web page");
    assert_refused(b"GGUF\x03\0\0\0\x01", "a GGUF file");
    assert_refused(b"\x89HDF\r\n\x1a\n\0", "an HDF5 file");
    assert_refused(br#"{"weight_map": {}}"#, "found JSON; the name of an index");
    assert_refused(b"some other text", "found no JSON header");
}

#[test]
#[cfg(not(any(feature = "npz", feature = "torch")))]
fn a_format_whose_feature_is_off() {
    assert_refused(
        b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.",
        "the feature `torch`",
    );
    assert_refused(
        b"PK\x03\x04\0\0\x08\x08\0\0\0\0",
        "the features `torch` and `npz`",
    );
    assert_refused(b"\x93NUMPY\x01\0v", "the feature `npz`");
}

#[test]
fn a_header_length_that_starts_like_a_pickle_is_fine() {
    let bytes = file(format!("{:640}", "{}"), &[]);
    assert_eq!(bytes[..2], [0x80, 2]);
    assert!(
        safetensors::from_bytes::<Vec<DynTensor>>(&bytes)
            .unwrap()
            .is_empty()
    );
}

#[test]
fn bad_elements() {
    assert_refused(
        &file(json!({"a": entry("BOOL", &[2], [0, 2])}), &[1, 2]),
        "the bool at element 1, found 2",
    );
    let text = ours(Tensor::from(["ab".to_string()]));
    let with_data = |length: u64, bytes: &[u8]| {
        [&text[..text.len() - 10], &length.to_le_bytes(), bytes].concat()
    };
    assert_refused(&with_data(2, b"a\xff"), "expected UTF-8 in string 0");
    assert_refused(&with_data(u64::MAX, b"ab"), "bytes for string 0, found 2");
    assert_refused(&with_data(1, b"ab"), "found 1 more");
    let many = with_metadata(&text, |metadata| {
        metadata["encoded"]["a"]["shape"] = json!([1u64 << 40])
    });
    assert_refused(
        &many,
        "expected the encoding of string[1099511627776], found u8[10]",
    );
    let two = with_metadata(&text, |metadata| {
        metadata["encoded"]["a"]["shape"] = json!([2])
    });
    assert_refused(&two, "expected the encoding of string[2], found u8[10]");
}

#[test]
fn lying_metadata() {
    let bytes = ours(one(0.0));
    let newer = with_metadata(&bytes, |metadata| {
        *metadata = json!({"other": [], "version": 4})
    });
    assert_refused(
        &newer,
        "expected checkpoint format version 1, 2 or 3, found 4",
    );
    let with_member = |version: u8, name: &str, value: Value| {
        with_metadata(&bytes, |metadata| {
            metadata["version"] = version.into();
            metadata[name] = value;
        })
    };
    assert_refused(
        &with_member(1, "tied", json!({"b": "a"})),
        "no `tied` in version 1",
    );
    assert_refused(&with_member(1, "spec", Value::Null), "expected a `spec`");
    assert_refused(
        &with_member(2, "tied", json!({"b": "c"})),
        "stored ties: expected a tensor `c`",
    );
    assert_refused(
        &with_member(2, "tied", json!({"b": "a"})),
        "expected a leaf for the tensor `b`",
    );
    assert_refused(
        &with_member(2, "tied", json!({"a": "a"})),
        "found the duplicate `a`",
    );
    let with_leaf =
        |node: Value| with_metadata(&bytes, |metadata| metadata["spec"]["nodes"][1] = node);
    assert_refused(
        &with_leaf(json!({"tensor": {"dtype": "i32", "shape": [1, 1]}})),
        "found f32[1, 1]",
    );
    assert_refused(
        &with_leaf(json!({"tensor": {"dtype": "f32", "shape": [null, 1]}})),
        "the spec of one value",
    );
    assert_refused(
        &with_leaf(json!({"tensor": {"dtype": "f32", "shape": [], "name": "b"}})),
        "a tensor `b`",
    );
    let optional = with_metadata(&bytes, |metadata| {
        metadata["spec"]["nodes"][0]["map"]["optional"] = json!([0])
    });
    assert_refused(&optional, "the spec of one value");
    let sparse =
        safetensors::to_bytes(&extype::SparseTensor::from_dense(&one(1.0)).unwrap()).unwrap();
    let any_rank = with_metadata(&sparse, |metadata| {
        metadata["spec"]["nodes"][0]["sparse"]["shape"] = json!([{"rest": ""}])
    });
    assert_refused(&any_rank, "the spec of one value");
    assert_refused(
        &with_leaf(json!({"items": 0})),
        "expected a leaf for the tensor `a`",
    );
    assert_refused(
        &with_leaf(json!({"items": u64::MAX})),
        "found the end of the list",
    );
}

#[test]
fn what_is_no_file() {
    let scratch = Scratch::new();
    for path in [&scratch.path, scratch.folder.path()] {
        let error = Loader::new().load::<()>(path).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(
            error.to_string().starts_with(path.to_str().unwrap()),
            "{error}"
        );
    }
}

#[test]
fn a_header_that_no_reader_would_take_is_not_written() {
    let error = safetensors::to_bytes(&"a".repeat(100_000_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}
