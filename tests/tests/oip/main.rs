//! `extype::oip`.

mod aliases;
mod bad_requests;
#[cfg(feature = "python")]
mod python;
mod raw_bodies;
mod requests;
mod responses;
mod round_trip;
mod types;

use extype::oip::{Codec, Reply};
use extype::{Field, Result};
use extype_tests::alloc::Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A request to a model that gives what it takes.
fn decode<T: Field>(json: &str, binary: &[u8]) -> Result<(T, Reply)> {
    let length = json.len().to_string();
    let header = (!binary.is_empty()).then_some(length.as_bytes());
    Codec::<T, T>::new("echo").decode(&[json.as_bytes(), binary].concat(), header)
}

/// A request with one input, `input_ids`, that has these keys besides its name.
fn with_ids(keys: &str) -> String {
    format!(r#"{{"inputs": [{{"name": "input_ids", {keys}}}]}}"#)
}

const IDS: &str = r#"{"name": "input_ids", "datatype": "INT64", "shape": [1, 2], "data": [7, 8]}"#;

/// A request with a sound `input_ids`, and these keys besides its inputs.
fn beside_ids(keys: &str) -> String {
    format!(r#"{{"inputs": [{IDS}], {keys}}}"#)
}
