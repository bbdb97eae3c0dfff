//! A request of the Open Inference Protocol: its JSON, then a zero byte and its binary tensors.

#![no_main]

#[allow(dead_code)]
#[path = "../../tests/src/random.rs"]
mod random;
#[path = "../../tests/tests/oip/types.rs"]
mod types;

use extype::Field;
use extype::oip::{Codec, Reply};
use extype_fuzz::laws::outcome;
use extype_fuzz::{json, seed};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

use crate::random::bits;
use crate::types::{Prompt, Tensors};

const SEEDS: [&str; 3] = [
    r#"{"id":"1","parameters":{"max_tokens":1,"pooling":"First","stop.0":"a","sampling.top_k":2},"inputs":[
    {"name":"input_ids","datatype":"INT64","shape":[1,2],"data":[7,-8]}],"outputs":[{"name":"input_ids"}]}"#,
    r#"{"parameters":{"max_tokens":1,"binary_data_output":true},"inputs":[
    {"name":"input_ids","datatype":"INT64","shape":[1,1],"data":[[7]]},
    {"name":"past.0","datatype":"FP32","shape":[2],"data":[0.5,"NaN"]},
    {"name":"words.values","datatype":"BYTES","shape":[1],"data":["a"]},
    {"name":"words.row_splits.0","datatype":"INT64","shape":[2],"data":[0,1]}]}"#,
    concat!(
        r#"{"inputs":[{"name":"a","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":5}},"#,
        r#"{"name":"b","datatype":"BF16","shape":[],"parameters":{"binary_data_size":2}}]}"#,
        "\0\x01\0\0\0xyz"
    ),
];

fn split(input: &[u8]) -> (&[u8], &[u8]) {
    let end = input
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(input.len());
    (&input[..end], input.get(end + 1..).unwrap_or_default())
}

fn decode<T: Field>(json: &[u8], binary: &[u8]) -> Option<(T, Reply)> {
    let length = json.len().to_string();
    let header = (!binary.is_empty()).then_some(length.as_bytes());
    outcome(Codec::<T, T>::new("echo").decode(&[json, binary].concat(), header))
}

fn check<T: Field>(json: &[u8], binary: &[u8]) {
    let decoded = decode::<T>(json, binary);
    // This spelling of the key turns off the quick reader of integers.
    if let Ok(text) = str::from_utf8(json) {
        let parsed = decode::<T>(text.replace(r#""data":"#, r#""data" :"#).as_bytes(), binary);
        if !text.contains('\\') {
            assert_eq!(
                parsed.map(|(value, _)| bits(&value)),
                decoded.as_ref().map(|(value, _)| bits(value))
            );
        }
    }
    let Some((value, reply)) = decoded else {
        return;
    };
    let codec = Codec::<T, T>::new("echo");
    outcome(codec.encode(&value, &reply));

    // A response is a request, but for one key.
    let response =
        String::from_utf8(codec.encode(&value, &Reply::default()).unwrap().body).unwrap();
    let (again, _) = decode::<T>(
        response
            .replace(r#""outputs":["#, r#""inputs":["#)
            .as_bytes(),
        b"",
    )
    .unwrap();
    assert_eq!(bits(&again), bits(&value));
}

fuzz_target!(init: seed("request", SEEDS), |input: &[u8]| {
    let (json, binary) = split(input);
    check::<Prompt>(json, binary);
    check::<Tensors>(json, binary);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate_with(data, size, max_size, seed, |input, random| {
        let (text, binary) = split(input);
        let mut request = serde_json::from_slice(text).ok()?;
        json::edit(&mut request, random);
        Some([request.to_string().as_bytes(), b"\0", binary].concat())
    })
});
