use extype::oip::{Codec, JSON_LENGTH, Reply, Response};
use extype::{Complex, DynTensor, ErrorKind, ExtensionType, Field, Result, Tensor, shape};
use serde_json::{Value, json};

use crate::types::{Prompt, Tensors, Tokens};
use crate::{beside_ids, decode};

fn encode<T: Field>(value: &T, reply: &Reply) -> Result<Response> {
    Codec::<(), T>::new("echo").encode(value, reply)
}

/// The JSON, and the bytes after it.
fn parts(response: &Response) -> (Value, &[u8]) {
    let length = response
        .headers
        .iter()
        .find(|(name, _)| *name == JSON_LENGTH)
        .map(|(_, value)| value.parse().unwrap());
    let (json, binary) = response
        .body
        .split_at(length.unwrap_or(response.body.len()));
    (serde_json::from_slice(json).unwrap(), binary)
}

fn respond(keys: &str) -> Response {
    let (tokens, reply) = decode::<Tokens>(&beside_ids(keys), b"").unwrap();
    encode(
        &tokens.with_mask(Some([[true, false]].into())).unwrap(),
        &reply,
    )
    .unwrap()
}

#[test]
fn all_outputs_are_json_unless_the_request_says_otherwise() {
    let response = respond(r#""id": "a\"b", "outputs": []"#);
    assert_eq!(
        response.headers,
        [("content-type", "application/json".to_string())]
    );
    let outputs = json!([
        { "name": "input_ids", "datatype": "INT64", "shape": [1, 2], "data": [7, 8] },
        { "name": "attention_mask", "datatype": "BOOL", "shape": [1, 2], "data": [true, false] },
    ]);
    let expected = json!({ "model_name": "echo", "id": "a\"b", "outputs": outputs });
    assert_eq!(parts(&response), (expected, &[][..]));
}

#[test]
fn chosen_outputs_come_in_their_order_and_encoding() {
    let response = respond(
        r#""parameters": {"binary_data_output": true},
        "outputs": [{"name": "attention_mask"}, {"name": "input_ids", "parameters": {"binary_data": false}}]"#,
    );
    assert_eq!(
        response.headers[0],
        ("content-type", "application/octet-stream".to_string())
    );
    let outputs = json!([
        { "name": "attention_mask", "datatype": "BOOL", "shape": [1, 2], "parameters": { "binary_data_size": 2 } },
        { "name": "input_ids", "datatype": "INT64", "shape": [1, 2], "data": [7, 8] },
    ]);
    assert_eq!(
        parts(&response),
        (
            json!({ "model_name": "echo", "outputs": outputs }),
            &[1, 0][..]
        )
    );
    assert_eq!(
        parts(&respond(r#""outputs": [{"name": "input_ids"}]"#)).0["outputs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn statics_are_parameters() {
    let parameters = json!({ "max_tokens": 5, "pooling": "First", "sampling.temperature": 0.1, "stop.0": "a", "stop.1": "b" });
    let (prompt, reply) =
        decode::<Prompt>(&beside_ids(&format!(r#""parameters": {parameters}"#)), b"").unwrap();
    assert_eq!(
        parts(&encode(&prompt, &reply).unwrap()).0["parameters"],
        parameters
    );
}

#[test]
fn what_has_no_form_or_is_absent_is_an_error() {
    let complex = Tensors::from([(
        "z".into(),
        DynTensor::from(Tensor::scalar(Complex::new(1f32, 2.0))),
    )]);
    let error = encode(&complex, &Reply::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"output "z": expected a dtype that the protocol has, found c64"#
    );
    assert_eq!(
        encode(&(shape![1],), &Reply::default()).unwrap_err().kind(),
        ErrorKind::Unsupported
    );

    let (tokens, reply) = decode::<Tokens>(
        &beside_ids(r#""outputs": [{"name": "attention_mask"}]"#),
        b"",
    )
    .unwrap();
    assert!(
        encode(&tokens, &reply)
            .unwrap_err()
            .to_string()
            .starts_with(r#"output "attention_mask": "#)
    );
}

#[test]
fn an_output_of_a_container_or_a_recursive_type_can_be_chosen() {
    #[derive(Clone, ExtensionType)]
    struct Tree {
        value: Tensor<u8>,
        next: Option<Box<Tree>>,
    }
    let request = |name: &str| format!(r#"{{"inputs": [], "outputs": [{{"name": "{name}"}}]}}"#);
    assert!(
        Codec::<(), Tree>::new("")
            .decode(request("next.next.value").as_bytes(), None)
            .is_ok()
    );
    for name in ["past.3", "words.values", "words.row_splits.1"] {
        assert!(
            Codec::<(), Prompt>::new("")
                .decode(request(name).as_bytes(), None)
                .is_ok(),
            "{name}"
        );
    }
}

#[test]
fn metadata_comes_from_the_two_types() {
    #[derive(Clone, ExtensionType)]
    struct Hidden {
        #[extype(shape = [batch @ .., seq, 384], dtype = f16)]
        states: DynTensor,
        #[extype(shape = [], shared)]
        losses: Vec<Tensor<f32>>,
        labels: Tensor<String>,
    }
    let expected = json!({
        "name": "minilm",
        "platform": "onnx_onnxv1",
        "inputs": [
            { "name": "input_ids", "datatype": "INT64", "shape": [-1, -1] },
            { "name": "attention_mask", "datatype": "BOOL", "shape": [-1, -1] },
        ],
        "outputs": [
            { "name": "states", "datatype": "FP16", "shape": [-1, -1, 384] },
            { "name": "losses.*", "datatype": "FP32", "shape": [] },
            { "name": "labels", "datatype": "BYTES", "shape": [-1] },
        ],
    });
    assert_eq!(
        Codec::<Tokens, Hidden>::new("minilm")
            .metadata("onnx_onnxv1")
            .unwrap(),
        expected
    );
    assert_eq!(
        Codec::<Tensors, ()>::new("")
            .metadata("")
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn metadata_follows_ranges_lengths_rows_and_dtype_classes() {
    #[derive(Clone, ExtensionType)]
    struct Layer {
        #[extype(shape = [{self.heads} * size], len = 2)]
        halves: Vec<Tensor<f32>>,
        heads: usize,
    }
    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    struct State {
        #[extype(shape = [2, batch @ 1..=64, seq @ 1..], values = 0..9)]
        ids: Tensor<i64>,
        #[extype(len = 2, rename = "past", shared)]
        layers: Vec<Layer>,
        #[extype(shape = [], len = 1..=3, shared)]
        scales: Vec<Tensor<f32>>,
    }
    let half = |name| json!({ "name": name, "datatype": "FP32", "shape": [-1] });
    let expected = json!([
        { "name": "ids", "datatype": "INT64", "shape": [2, -1, -1] },
        half("past.0.halves.0"),
        half("past.1.halves.0"),
        half("past.0.halves.1"),
        half("past.1.halves.1"),
        { "name": "scales.*", "datatype": "FP32", "shape": [] },
    ]);
    let codec = Codec::<Tokens, State>::new("");
    assert_eq!(codec.metadata("").unwrap()["outputs"], expected);
    let asking = |name| {
        codec.decode(
            beside_ids(&format!(r#""outputs": [{{"name": "{name}"}}]"#)).as_bytes(),
            None,
        )
    };
    assert!(asking("past.1.halves.1").is_ok());
    assert_eq!(
        asking("past.2.halves.0").unwrap_err().kind(),
        ErrorKind::Structure
    );

    #[derive(Clone, ExtensionType)]
    struct AnyFloat {
        #[extype(dtype = float)]
        x: DynTensor,
    }
    assert_eq!(
        Codec::<AnyFloat, ()>::new("")
            .metadata("")
            .unwrap_err()
            .to_string(),
        r#"input "x": expected one fixed dtype, as `dtype = f32` gives, found a choice of several"#
    );
}
