//! The stored metadata of a file whose tensors are sound. An input is `[seed file, metadata]`.

#![no_main]

use std::sync::LazyLock;

use extype_fuzz::{checkpoints, file, json, laws, seed, split};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::Value;

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(checkpoints);

fn seeds() -> impl Iterator<Item = String> {
    FILES.iter().enumerate().map(|(index, file)| {
        format!(
            "[{index},{}]",
            split(file).unwrap().0["__metadata__"]["extype"]
                .as_str()
                .unwrap()
        )
    })
}

fuzz_target!(init: seed("metadata", seeds()), |input: &[u8]| {
    let Ok((index, metadata)) = serde_json::from_slice::<(usize, Value)>(input) else { return };
    let (mut header, data) = split(&FILES[index % FILES.len()]).unwrap();
    header["__metadata__"]["extype"] = metadata.to_string().into();
    laws::checkpoint(&file(&header, data));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate(data, size, max_size, seed)
});
