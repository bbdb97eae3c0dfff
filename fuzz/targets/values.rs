//! A value as JSON, and in a binary serde format.

#![no_main]

#[path = "../../tests/src/random.rs"]
mod random;
#[path = "../../tests/tests/json/types.rs"]
mod types;

use extype::{DynTensor, ExtensionType, Field, TypeSpec, json};
use extype_fuzz::laws::outcome;
use extype_fuzz::seed;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

use crate::random::{bits, random};
use crate::types::{Everything, Expr, Tokens};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![br#"{"input_ids": [[1, 2]], "mask": [[true, false]]}"#.to_vec()];
    for number in 0..4 {
        seeds.push(
            json::to_string(&random::<Everything>(number))
                .unwrap()
                .into(),
        );
        seeds.push(json::to_string(&random::<Expr>(number)).unwrap().into());
        seeds.push(
            json::to_string(&random::<Vec<DynTensor>>(number))
                .unwrap()
                .into(),
        );
        seeds.push(postcard::to_allocvec(&random::<Everything>(number)).unwrap());
    }
    seeds
}

fn survives_json<T: Field>(value: &T) {
    // A tensor's object can hold more axes than its arrays would have room for.
    let Some(text) = outcome(json::to_string(value)) else {
        return;
    };
    assert_eq!(
        bits(&json::from_str::<T>(&text).unwrap()),
        bits(value),
        "{text}"
    );
}

fn read<T: Field>(bytes: &[u8]) {
    outcome(json::from_slice::<T>(bytes)).inspect(survives_json);
}

fuzz_target!(init: seed("values", seeds()), |bytes: &[u8]| {
    read::<Everything>(bytes);
    read::<Expr>(bytes);
    read::<Vec<DynTensor>>(bytes);
    if let Some(tokens) = outcome(json::from_slice::<Tokens>(bytes)) {
        assert!(Tokens::declared_spec().accepts(&tokens), "{tokens:?}");
    }
    postcard::from_bytes::<Everything>(bytes).ok().inspect(survives_json);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    extype_fuzz::json::mutate(data, size, max_size, seed)
});
