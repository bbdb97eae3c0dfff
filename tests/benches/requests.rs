//! JSON and the Open Inference Protocol beside serde_json: `cargo bench -p extype-tests --bench requests`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use extype::oip::Codec;
use extype::{ExtensionType, Pad, Padder, Tensor, batch, json};
use extype_tests::alloc::{Counting, measure};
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

#[derive(Serialize, Deserialize)]
struct PlainInput<D = Vec<i64>> {
    name: String,
    shape: Vec<usize>,
    datatype: String,
    data: D,
}

fn time<R>(mut action: impl FnMut() -> R) -> Duration {
    let start = Instant::now();
    drop(black_box(action()));
    start.elapsed()
}

/// Prints the best time of each side. They take turns, so that a busy machine slows both.
fn compare<A, B>(
    what: &str,
    goal: &str,
    rounds: u32,
    ours: impl Fn() -> A,
    theirs: impl Fn() -> B,
) {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        best = [best[0].min(time(&ours)), best[1].min(time(&theirs))];
    }
    let speed = best[1].as_secs_f64() / best[0].as_secs_f64();
    println!(
        "| {what} | {:.1?} | {:.1?} | {speed:.2} | {goal} |",
        best[0], best[1]
    );
}

fn floats(rng: &mut fastrand::Rng) {
    let rows: Vec<Vec<f32>> = (0..1000)
        .map(|_| (0..1000).map(|_| rng.f32() * 2.0 - 1.0).collect())
        .collect();
    let tensor = Tensor::from_vec(rows.concat(), [1000, 1000]).unwrap();
    let text = serde_json::to_string(&rows).unwrap();
    assert!(
        json::to_string(&tensor).unwrap() == text
            && json::from_str::<Tensor<f32>>(&text).unwrap() == tensor
    );
    compare(
        "a million floats from JSON",
        "0.9",
        30,
        || json::from_str::<Tensor<f32>>(&text).unwrap(),
        || serde_json::from_str::<Vec<Vec<f32>>>(&text).unwrap(),
    );
    compare(
        "a million floats to JSON",
        "0.9",
        30,
        || json::to_string(&tensor).unwrap(),
        || serde_json::to_string(&rows).unwrap(),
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
    let describe = |input: &PlainInput| {
        let parameters = serde_json::json!({ "binary_data_size": 8 * input.data.len() });
        serde_json::json!({ "name": input.name, "shape": input.shape, "datatype": "INT64", "parameters": parameters })
    };
    let head = serde_json::json!({ "inputs": Vec::from_iter(request.inputs.iter().map(describe)) })
        .to_string();
    let elements = request
        .inputs
        .iter()
        .flat_map(|input| &input.data)
        .flat_map(|id| id.to_le_bytes());
    (
        head.bytes().chain(elements).collect(),
        head.len().to_string(),
    )
}

fn requests(rng: &mut fastrand::Rng) {
    let codec = Codec::<Tokens, Tokens>::new("minilm");
    let request = plain_request(rng, DIMS);
    let usual = serde_json::to_vec(&request).unwrap();
    let sorted = serde_json::to_value(&request)
        .unwrap()
        .to_string()
        .into_bytes();
    let plain = |body: &[u8]| serde_json::from_slice::<PlainRequest>(body).unwrap();
    for (what, goal, body) in [
        ("in JSON", "1", &usual),
        ("in JSON, `data` before `datatype`", "", &sorted),
    ] {
        let what = format!("decode three inputs of [32, 128] tokens {what}");
        compare(
            &what,
            goal,
            3000,
            || codec.decode(body, None).unwrap(),
            || plain(body),
        );
    }

    let nested = in_rows(&request);
    compare(
        "the same with `data` in rows",
        "1",
        3000,
        || codec.decode(&nested, None).unwrap(),
        || serde_json::from_slice::<PlainRequest<Vec<Vec<i64>>>>(&nested).unwrap(),
    );

    let (body, length) = in_binary(&request);
    let decode = || codec.decode(&body, Some(length.as_bytes())).unwrap();
    assert_eq!(decode().0, codec.decode(&usual, None).unwrap().0);
    compare(
        "the same in binary, beside serde_json on the JSON",
        "",
        3000,
        decode,
        || plain(&usual),
    );
    let elements = 8 * request
        .inputs
        .iter()
        .map(|input| input.data.len())
        .sum::<usize>();
    let allocated = measure(decode).1.bytes;
    println!(
        "\nIn binary, {elements} bytes of elements take {allocated} bytes of allocations in all."
    );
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
    println!("With each 2,000 requests of new shapes, the heap grows by {growth:?} bytes.");
}

fn main() {
    println!("| case | extype | serde_json | times as fast | goal |\n|---|---|---|---|---|");
    let mut rng = fastrand::Rng::with_seed(1);
    floats(&mut rng);
    requests(&mut rng);
    ever_new_shapes(&mut rng);
}
