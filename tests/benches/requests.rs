//! JSON and the Open Inference Protocol beside Rust written by hand on serde_json, with no checks:
//! `cargo bench -p extype-tests --bench requests [FILTER]`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use extype::oip::Codec;
use extype::{ExtensionType, Field, Pad, Padder, Tensor, batch, json};
use extype_tests::alloc::{Counting, measure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const DIMS: [usize; 2] = [32, 128];

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ 1..=64, seq @ 1..=512], values = 0..30_522)]
    input_ids: Tensor<i64>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    attention_mask: Tensor<i64>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    token_type_ids: Tensor<i64>,
}

/// A request as a server without extype would read it, with no check.
#[derive(Serialize, Deserialize)]
struct PlainRequest<D = Vec<i64>> {
    inputs: Vec<PlainInput<D>>,
}

#[derive(Serialize)]
struct PlainResponse<'a, D> {
    model_name: &'a str,
    outputs: &'a [PlainInput<D>],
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
struct PlainInput<D = Vec<i64>> {
    name: String,
    shape: Vec<usize>,
    datatype: String,
    data: D,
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

fn time<R>(calls: u32, action: impl Fn() -> R) -> Duration {
    let start = Instant::now();
    (0..calls).for_each(|_| drop(black_box(action())));
    start.elapsed() / calls
}

/// Prints the best time of each side. They take turns, so that a busy machine slows both.
fn compare<A, B>(what: &str, ours: impl Fn() -> A, theirs: impl Fn() -> B) {
    if std::env::args()
        .skip(1)
        .any(|filter| filter != "--bench" && !what.contains(&filter))
    {
        return;
    }
    let calls = (50_000 / time(1, &theirs).as_nanos().max(1)).max(1) as u32;
    let mut best = [Duration::MAX; 2];
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(2) {
        best = [
            best[0].min(time(calls, &ours)),
            best[1].min(time(calls, &theirs)),
        ];
    }
    let ratio = best[0].as_secs_f64() / best[1].as_secs_f64();
    println!(
        "| {what} | {:.1?} | {:.1?} | {ratio:.2} |",
        best[0], best[1]
    );
}

fn structs(rng: &mut fastrand::Rng) {
    fn both_ways<T: Field, P: Serialize + DeserializeOwned>(what: &str, plain: &P) {
        let text = serde_json::to_string(plain).unwrap();
        let read = || json::from_str::<T>(&text).unwrap();
        let value = read();
        assert_eq!(json::to_string(&value).unwrap(), text);
        compare(&format!("{what} from JSON"), read, || {
            serde_json::from_str::<P>(&text).unwrap()
        });
        compare(
            &format!("{what} to JSON"),
            || json::to_string(&value).unwrap(),
            || serde_json::to_string(plain).unwrap(),
        );
    }
    let detections = Vec::from_iter((0..10_000).map(|id| PlainDetection {
        id,
        label: format!("class {}", id % 80),
        corners: (0..4).map(|_| f32::from(rng.u16(..4000)) / 4.0).collect(),
    }));
    both_ways::<Detection, _>("one small struct", &detections[0]);
    both_ways::<Vec<Detection>, _>("10,000 small structs", &detections);

    for (what, rows, width) in [
        ("a million floats", 1000, 1000),
        ("100,000 pairs of floats", 100_000, 2),
    ] {
        let row = |_| Vec::from_iter((0..width).map(|_| rng.f32() * 2.0 - 1.0));
        both_ways::<Tensor<f32>, _>(what, &Vec::from_iter((0..rows).map(row)));
    }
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

fn in_rows(request: &PlainRequest) -> Vec<u8> {
    let nest = |input: &PlainInput| PlainInput {
        name: input.name.clone(),
        shape: input.shape.clone(),
        datatype: input.datatype.clone(),
        data: input
            .data
            .chunks(DIMS[1])
            .map(Vec::from)
            .collect::<Vec<_>>(),
    };
    serde_json::to_vec(&PlainRequest {
        inputs: request.inputs.iter().map(nest).collect(),
    })
    .unwrap()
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

fn from_binary(body: &[u8], length: &str) -> Vec<(BinaryInput, Vec<i64>)> {
    let (head, mut rest) = body.split_at(length.parse().unwrap());
    let with_elements = |input: BinaryInput| {
        let bytes = rest.split_off(..input.parameters.binary_data_size).unwrap();
        let elements = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| i64::from_le_bytes(bytes));
        (input, elements.collect())
    };
    let head: BinaryHead = serde_json::from_slice(head).unwrap();
    head.inputs.into_iter().map(with_elements).collect()
}

fn requests(rng: &mut fastrand::Rng, dims: [usize; 2]) {
    let codec = Codec::<Tokens, Tokens>::new("minilm");
    let request = plain_request(rng, dims);
    let text = serde_json::to_vec(&request).unwrap();
    let decode = || codec.decode(&text, None).unwrap();
    let plain = || serde_json::from_slice::<PlainRequest>(&text).unwrap();
    compare(
        &format!("decode three inputs of {dims:?} tokens in JSON"),
        decode,
        plain,
    );

    let (body, length) = in_binary(&request);
    let decode_binary = || codec.decode(&body, Some(length.as_bytes())).unwrap();
    assert_eq!(decode_binary().0, decode().0);
    compare(&format!("decode {dims:?} in binary"), decode_binary, || {
        from_binary(&body, &length)
    });

    let (tokens, reply) = decode();
    let response = PlainResponse {
        model_name: "minilm",
        outputs: &request.inputs,
    };
    compare(
        &format!("encode {dims:?} in JSON"),
        || codec.encode(&tokens, &reply).unwrap(),
        || serde_json::to_vec(&response).unwrap(),
    );
    let asking = [br#"{"parameters":{"binary_data_output":true},"#, &text[1..]].concat();
    let (_, reply) = codec.decode(&asking, None).unwrap();
    compare(
        &format!("encode {dims:?} in binary"),
        || codec.encode(&tokens, &reply).unwrap(),
        || in_binary(&request),
    );
}

/// Requests as other clients write them.
fn other_requests(rng: &mut fastrand::Rng) {
    fn decode<T: Field, D: DeserializeOwned>(what: &str, body: &[u8]) {
        let codec = Codec::<T, T>::new("minilm");
        let plain = || serde_json::from_slice::<PlainRequest<D>>(body).unwrap();
        compare(what, || codec.decode(body, None).unwrap(), plain);
    }
    let request = plain_request(rng, DIMS);
    let sorted = serde_json::to_value(&request).unwrap().to_string();
    decode::<Tokens, Vec<i64>>("decode [32, 128] with sorted keys", sorted.as_bytes());
    decode::<Tokens, Vec<Vec<i64>>>("decode [32, 128] with `data` in rows", &in_rows(&request));

    let floats = PlainInput {
        name: "0".into(),
        shape: vec![100_000],
        datatype: "FP32".into(),
        data: Vec::from_iter((0..100_000).map(|_| rng.f32())),
    };
    let body = serde_json::to_vec(&PlainRequest {
        inputs: vec![floats],
    })
    .unwrap();
    decode::<(Tensor<f32>,), Vec<f32>>("decode 100,000 floats in JSON", &body);
}

/// All that a server asks of extype, on shapes that it never sees twice.
fn ever_new_shapes(rng: &mut fastrand::Rng) {
    let codec = Codec::<Tokens, Tokens>::new("echo");
    let padder = Padder::new().pad("seq", Pad::right());
    let mut shapes: Vec<[usize; 2]> = (1..=32)
        .flat_map(|rows| (1..=512).map(move |seq| [rows, seq]))
        .collect();
    rng.shuffle(&mut shapes);
    let mut serve_pair = |pair: &[[usize; 2]]| {
        let decode = |&dims| {
            let (body, length) = in_binary(&plain_request(rng, dims));
            codec.decode(&body, Some(length.as_bytes())).unwrap()
        };
        let (inputs, replies): (Vec<_>, Vec<_>) = pair.iter().map(decode).unzip();
        let (joined, padding) = padder.concat(&inputs).unwrap();
        for (output, reply) in batch::unpad_along("seq", &joined, &padding)
            .unwrap()
            .iter()
            .zip(&replies)
        {
            black_box(codec.encode(output, reply).unwrap());
        }
    };
    let mut growth =
        |part: &[[usize; 2]]| measure(|| part.chunks(2).for_each(&mut serve_pair)).1.live;
    let growth: Vec<isize> = shapes[..10_000].chunks(2_000).map(&mut growth).collect();
    println!("\nWith each 2,000 requests of new shapes, the heap grows by {growth:?} bytes.");
}

fn main() {
    println!("| case | extype | by hand | ratio |\n|---|---|---|---|");
    let mut rng = fastrand::Rng::with_seed(1);
    structs(&mut rng);
    requests(&mut rng, [1, 8]);
    requests(&mut rng, DIMS);
    other_requests(&mut rng);
    ever_new_shapes(&mut rng);
}
