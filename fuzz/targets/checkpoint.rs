//! The bytes of a whole file.

#![no_main]

use extype_fuzz::{checkpoints, file, json, laws, seed, split};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

/// Each file, and the same without our metadata.
fn seeds() -> impl Iterator<Item = Vec<u8>> {
    checkpoints().into_iter().flat_map(|ours| {
        let (mut header, data) = split(&ours).unwrap();
        header["__metadata__"].take();
        [file(&header, data), ours]
    })
}

fuzz_target!(init: seed("checkpoint", seeds()), |bytes: &[u8]| laws::checkpoint(bytes));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate_with(data, size, max_size, seed, |bytes, random| {
        let (mut header, data) = split(bytes)?;
        let mut data = data.to_vec();
        match random.choice(&mut data) {
            Some(byte) if random.bool() => *byte = random.choice([0, 1, 2, 0x7f, 0x80, 0xff])?,
            _ => json::edit(&mut header, random),
        }
        Some(file(&header, &data))
    })
});
