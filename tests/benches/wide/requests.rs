//! JSON and the Open Inference Protocol, beside serde_json.

use extype::oip::Codec;
use extype::{ExtensionType, Field, Tensor, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::native::all_within;
use crate::plain::Plain;
use crate::table::{Size, Table};

pub fn rows(table: &mut Table) {
    let mut rng = fastrand::Rng::with_seed(1);
    for size in Size::BOTH {
        table.start("requests", size);
        structs(table, &mut rng, size.pick(1, 9_000));
        matrix(table, &mut rng, size.pick([3, 5], [230, 410]));
        matrix(table, &mut rng, size.pick([9, 2], [47_000, 2]));
        requests(table, &mut rng, size.pick([1, 9], [31, 130]));
    }
}

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ 1..=64, seq @ 1..=512], values = 0..30_522)]
    input_ids: Tensor<i64>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    attention_mask: Tensor<i64>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    token_type_ids: Tensor<i64>,
}

/// A request as a server without extype would read it.
#[derive(Serialize, Deserialize)]
struct PlainRequest {
    inputs: Vec<PlainInput>,
}

#[derive(Serialize)]
struct PlainResponse<'a> {
    model_name: &'a str,
    outputs: &'a [PlainInput],
}

/// The JSON of a body whose tensors are binary.
#[derive(Serialize, Deserialize)]
struct BinaryHead {
    inputs: Vec<BinaryInput>,
}

#[derive(Serialize, Deserialize)]
struct BinaryInput {
    name: String,
    shape: Vec<usize>,
    datatype: String,
    parameters: BinarySize,
}

#[derive(Serialize, Deserialize)]
struct BinarySize {
    binary_data_size: usize,
}

#[derive(Serialize, Deserialize)]
struct PlainInput {
    name: String,
    shape: Vec<usize>,
    datatype: String,
    data: Vec<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Detection {
    id: u64,
    label: String,
    #[extype(shape = [4])]
    corners: Tensor<f32>,
}

#[derive(Serialize, Deserialize)]
struct PlainDetection {
    id: u64,
    label: String,
    corners: Vec<f32>,
}

fn both_ways<T: Field, P: Serialize + DeserializeOwned>(
    table: &mut Table,
    what: &str,
    plain: &P,
    is_valid: impl Fn(&P) -> bool,
) {
    let text = serde_json::to_string(plain).unwrap();
    let read = || json::from_str::<T>(&text).unwrap();
    table.row_by(
        &format!("JSON, read {what}"),
        read,
        || {
            serde_json::from_str::<P>(&text)
                .ok()
                .filter(&is_valid)
                .unwrap()
        },
        |ours, plain| {
            (
                json::to_string(&ours).unwrap(),
                serde_json::to_string(&plain).unwrap(),
            )
        },
    );
    let value = read();
    table.row_eq(
        &format!("JSON, write {what}"),
        || json::to_string(&value).unwrap(),
        || serde_json::to_string(Some(plain).filter(|plain| is_valid(plain)).unwrap()).unwrap(),
    );
}

fn structs(table: &mut Table, rng: &mut fastrand::Rng, count: u64) {
    let detections = Vec::from_iter((0..count).map(|id| PlainDetection {
        id,
        label: format!("class {}", id % 80),
        corners: (0..4).map(|_| f32::from(rng.u16(..4000)) / 4.0).collect(),
    }));
    both_ways::<Vec<Detection>, _>(table, "structs", &detections, |all| {
        all.iter().all(|each| each.corners.len() == 4)
    });
}

fn matrix(table: &mut Table, rng: &mut fastrand::Rng, [rows, width]: [usize; 2]) {
    let row = |_| Vec::from_iter((0..width).map(|_| rng.f32() * 2.0 - 1.0));
    let is_even = |rows: &Vec<Vec<f32>>| rows.iter().all(|row| row.len() == rows[0].len());
    both_ways::<Tensor<f32>, _>(
        table,
        &format!("rows of {width} floats"),
        &Vec::from_iter((0..rows).map(row)),
        is_even,
    );
}

fn plain_request(rng: &mut fastrand::Rng, dims: [usize; 2]) -> PlainRequest {
    let count = dims.iter().product();
    let input = |name: &str, data| PlainInput {
        name: name.into(),
        shape: dims.into(),
        datatype: "INT64".into(),
        data,
    };
    let ids = (0..count).map(|_| rng.i64(0..30_522)).collect();
    let inputs = vec![
        input("input_ids", ids),
        input("attention_mask", vec![1; count]),
        input("token_type_ids", vec![0; count]),
    ];
    PlainRequest { inputs }
}

/// The body, and the length of its JSON.
fn in_binary(request: &PlainRequest) -> (Vec<u8>, String) {
    let describe = |input: &PlainInput| BinaryInput {
        name: input.name.clone(),
        shape: input.shape.clone(),
        datatype: input.datatype.clone(),
        parameters: BinarySize {
            binary_data_size: 8 * input.data.len(),
        },
    };
    let inputs = request.inputs.iter().map(describe).collect();
    let mut body = serde_json::to_vec(&BinaryHead { inputs }).unwrap();
    let length = body.len().to_string();
    for input in &request.inputs {
        body.extend(input.data.iter().flat_map(|id| id.to_le_bytes()));
    }
    (body, length)
}

fn from_binary(body: &[u8], length: &str) -> Vec<PlainInput> {
    let (head, mut rest) = body.split_at(length.parse().unwrap());
    let with_elements = |input: BinaryInput| {
        let bytes = rest.split_off(..input.parameters.binary_data_size).unwrap();
        let data = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| i64::from_le_bytes(bytes))
            .collect();
        PlainInput {
            name: input.name,
            shape: input.shape,
            datatype: input.datatype,
            data,
        }
    };
    let head: BinaryHead = serde_json::from_slice(head).unwrap();
    head.inputs.into_iter().map(with_elements).collect()
}

/// The checks of `Tokens`.
fn checked(inputs: Vec<PlainInput>) -> Vec<Plain<i64>> {
    let declared = [
        ("input_ids", 30_522),
        ("attention_mask", 2),
        ("token_type_ids", 2),
    ];
    assert!(inputs.len() == 3 && matches!(inputs[0].shape[..], [1..=64, 1..=512]));
    assert!(
        inputs
            .iter()
            .all(|input| input.shape == inputs[0].shape && input.datatype == "INT64")
    );
    let tensor = |(input, (name, end)): (PlainInput, (&str, i64))| {
        assert!(input.name == name && all_within(&input.data, &(0..end)));
        Plain::new(input.data, &input.shape)
    };
    inputs.into_iter().zip(declared).map(tensor).collect()
}

fn requests(table: &mut Table, rng: &mut fastrand::Rng, dims: [usize; 2]) {
    let codec = Codec::<Tokens, Tokens>::new("minilm");
    let request = plain_request(rng, dims);
    let text = serde_json::to_vec(&request).unwrap();
    let sorted = serde_json::to_value(&request)
        .unwrap()
        .to_string()
        .into_bytes();
    for (what, text) in [
        ("decode JSON", &text),
        ("decode JSON with sorted keys", &sorted),
    ] {
        table.row(
            what,
            || codec.decode(text, None).unwrap().0,
            || checked(serde_json::from_slice::<PlainRequest>(text).unwrap().inputs),
        );
    }
    let (body, length) = in_binary(&request);
    table.row(
        "decode binary",
        || codec.decode(&body, Some(length.as_bytes())).unwrap().0,
        || checked(from_binary(&body, &length)),
    );

    let (tokens, reply) = codec.decode(&text, None).unwrap();
    let response = PlainResponse {
        model_name: "minilm",
        outputs: &request.inputs,
    };
    let parse = |body: Vec<u8>| serde_json::from_slice::<serde_json::Value>(&body).unwrap();
    table.row_by(
        "encode JSON",
        || codec.encode(&tokens, &reply).unwrap().body,
        || serde_json::to_vec(&response).unwrap(),
        |ours, plain| (parse(ours), parse(plain)),
    );
    let asking = [br#"{"parameters":{"binary_data_output":true},"#, &text[1..]].concat();
    let (_, reply) = codec.decode(&asking, None).unwrap();
    let elements = |body: Vec<u8>| body[body.len() - 24 * dims[0] * dims[1]..].to_vec();
    table.row_by(
        "encode binary",
        || codec.encode(&tokens, &reply).unwrap().body,
        || in_binary(&request).0,
        |ours, plain| (elements(ours), elements(plain)),
    );
}
