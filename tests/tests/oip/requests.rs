use extype::{DynTensor, Tensor, bf16, f16};
use extype_tests::alloc::measure;
use extype_tests::random::bits;
use extype_tests::strategies::seeded;
use proptest::prelude::*;

use crate::types::{Pooling, Prompt, Tensors, Tokens};
use crate::{IDS, beside_ids, decode, with_ids};

fn ids(keys: &str, binary: &[u8]) -> DynTensor {
    decode::<Tensors>(&with_ids(keys), binary).unwrap().0["input_ids"].clone()
}

#[test]
fn data_is_flat_nested_or_binary_with_keys_in_any_order() {
    let expected = DynTensor::from(Tensor::from([[1i16], [-2]]));
    assert_eq!(
        ids(
            r#""datatype": "INT16", "shape": [2, 1], "data": [1, -2]"#,
            b""
        ),
        expected
    );
    assert_eq!(
        ids(
            r#""data": [[1], [-2]], "shape": [2, 1], "datatype": "INT16", "parameters": null"#,
            b""
        ),
        expected
    );
    let binary = r#""datatype": "INT16", "shape": [2, 1], "parameters": {"binary_data_size": 4}, "data": null"#;
    assert_eq!(ids(binary, b"\x01\0\xfe\xff"), expected);
}

#[test]
fn strings_narrow_floats_scalars_and_empty_tensors() {
    let words = DynTensor::from(Tensor::from(["é", ""]));
    assert_eq!(
        ids(
            r#""datatype": "BYTES", "shape": [2], "data": ["é", ""]"#,
            b""
        ),
        words
    );
    let binary = r#""datatype": "BYTES", "shape": [2], "parameters": {"binary_data_size": 10}"#;
    assert_eq!(ids(binary, "\x02\0\0\0é\0\0\0\0".as_bytes()), words);
    assert_eq!(
        ids(r#""datatype": "FP16", "shape": [1], "data": [1]"#, b""),
        Tensor::from([f16::ONE]).into()
    );
    assert_eq!(
        ids(r#""datatype": "BF16", "shape": [], "data": [1.0]"#, b""),
        Tensor::scalar(bf16::ONE).into()
    );
    assert_eq!(
        ids(
            r#""datatype": "FP32", "shape": [2, 0, 3], "data": [[], []]"#,
            b""
        )
        .dims(),
        [2, 0, 3]
    );
}

#[test]
fn names_give_the_structure_and_parameters_the_statics() {
    let request = format!(
        r#"{{"id": "a\"b", "model_name": "echo", "inputs": [{IDS},
            {{"name": "past.0", "datatype": "FP32", "shape": [2], "data": [1, 2]}},
            {{"name": "words.values", "datatype": "BYTES", "shape": [1], "data": ["a"]}},
            {{"name": "words.row_splits.0", "datatype": "INT64", "shape": [3], "data": [0, 0, 1]}}],
            "parameters": {{"max_tokens": 18446744073709551615, "sampling.temperature": 2, "sampling.top_k": 5,
            "pooling": "First", "stop.0": ".", "timeout": 9, "priority": 1}}}}"#
    );
    let (prompt, _) = decode::<Prompt>(&request, b"").unwrap();
    assert_eq!(prompt.past(), &[Tensor::from([1.0, 2.0])]);
    assert_eq!(prompt.words().as_ref().unwrap().nrows(), 2);
    assert_eq!(
        (*prompt.limit(), prompt.pooling(), *prompt.timeout()),
        (u64::MAX, &Pooling::First, Some(9))
    );
    assert_eq!(
        (*prompt.sampling().temperature(), *prompt.sampling().top_k()),
        (2.0, Some(5))
    );
    assert_eq!(prompt.stop(), &["."]);

    let least = beside_ids(
        r#""parameters": {"max_tokens": 1, "sampling.top_k": null}, "id": null, "outputs": null"#,
    );
    let (prompt, _) = decode::<Prompt>(&least, b"").unwrap();
    assert_eq!(
        (
            *prompt.sampling().temperature(),
            prompt.pooling(),
            prompt.stop().len()
        ),
        (1.0, &Pooling::Mean, 0)
    );
    assert!(
        decode::<Tokens>(
            &beside_ids(r#""parameters": {"timeout": 5, "triton_x": true}"#),
            b""
        )
        .is_ok()
    );
}

#[test]
fn a_content_type_that_encodes_the_elements_is_refused() {
    let text = |content_type: &str| {
        let keys = r#""datatype": "BYTES", "shape": [1], "data": ["b2s="]"#;
        let parameters = format!(r#""parameters": {{"content_type": "{content_type}"}}"#);
        let on_input = with_ids(&format!("{keys}, {parameters}"));
        let on_request = with_ids(keys).replacen('{', &format!("{{{parameters}, "), 1);
        [on_input, on_request].map(|request| decode::<Tensors>(&request, b"").map(|(read, _)| read))
    };
    for read in text("str") {
        assert_eq!(read.unwrap()["input_ids"], Tensor::from(["b2s="]).into());
    }
    for read in text("base64") {
        assert!(read.unwrap_err().to_string().contains("content_type"));
    }
}

#[test]
fn what_is_meant_for_the_server_may_be_any_json() {
    let request = beside_ids(r#""parameters": {"headers": {"accept": ["*/*"]}, "triton_x": [1]}"#);
    assert!(decode::<Tokens>(&request, b"").is_ok());
}

#[test]
fn a_null_parameter_is_none_and_not_the_default() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Limits {
        #[extype(default = Some(50))]
        top_k: Option<u8>,
        #[extype(default = 2)]
        beams: u8,
    }
    let read = |parameters: &str| {
        let request = format!(r#"{{"inputs": [], "parameters": {{{parameters}}}}}"#);
        let (limits, _) = decode::<Limits>(&request, b"").unwrap();
        (limits.top_k, limits.beams)
    };
    assert_eq!(read(""), (Some(50), 2));
    assert_eq!(
        read(r#""top_k": null, "beams": null, "other": null"#),
        (None, 2)
    );
}

#[test]
fn binary_elements_are_copied_once() {
    let json = with_ids(
        r#""datatype": "INT64", "shape": [32, 128], "parameters": {"binary_data_size": 32768}"#,
    );
    let body = [json.as_bytes(), &[1; 32768]].concat();
    let codec = extype::oip::Codec::<Tokens, Tokens>::new("echo");
    let length = json.len().to_string();
    let (_, usage) = measure(|| codec.decode(&body, Some(length.as_bytes())).unwrap());
    assert!((32768..32768 + 8192).contains(&usage.bytes), "{usage:?}");
}

#[test]
fn only_an_inputs_own_data_is_its_data() {
    let input = r#"{"name": "input_ids", "datatype": "INT64", "shape": [1, 1], "d\u0061ta": [7]}"#;
    let request = format!(r#"{{"id": "\"data\": [8] \"data":[8]", "inputs": [{input}]}}"#);
    assert!(decode::<Tokens>(&request, b"").is_err());
    let request = format!(r#"{{"id": "\"data\":[8]", "inputs": [{input}]}}"#);
    assert_eq!(
        decode::<Tokens>(&request, b"").unwrap().0.ids().as_slice(),
        [7]
    );
    assert!(decode::<Tokens>(&beside_ids(r#""parameters": {"data": [1]}"#), b"").is_err());
}

proptest! {
    #![proptest_config(seeded(2048))]

    /// Integers have a reader of their own, which a line break before the array turns off.
    #[test]
    fn integers_are_read_as_the_parser_reads_them(
        items in prop::collection::vec("[0-9]|-?[1-9][0-9]{0,2}|-?[0-9]{1,3}|-?[1-9][0-9]{16,19}|[-0-9.e \\[\\]]{0,3}", 0..5),
        comma in ", ?",
        width in prop::option::of(1..3usize),
        datatype in "INT64|INT64|UINT8|UINT64|FP32|BOOL",
    ) {
        let (shape, data) = match width {
            None => (vec![items.len()], items.join(&comma)),
            Some(width) => {
                let rows: Vec<_> = items.chunks(width).map(|row| format!("[{}]", row.join(&comma))).collect();
                (vec![rows.len(), width], rows.join(&comma))
            }
        };
        let read = |space: &str| {
            let keys = format!(r#""datatype": "{datatype}", "shape": {shape:?}, "data": {space}[{data}]"#);
            decode::<Tensors>(&with_ids(&keys), b"").map(|(tensors, _)| bits(&tensors)).ok()
        };
        prop_assert_eq!(read(""), read("\n"));
    }
}

#[test]
fn uneven_rows_are_refused_even_if_their_count_is_right() {
    let keys = r#""datatype": "INT64", "shape": [3, 2], "data": [[1, 2], [3], [4, 5, 6]]"#;
    assert_eq!(
        decode::<Tensors>(&with_ids(keys), b"").unwrap_err().kind(),
        extype::ErrorKind::Shape
    );
}
