//! The bytes of a GGUF file.

#![no_main]

use extype_fuzz::{laws, seed};
use libfuzzer_sys::fuzz_target;

const SEEDS: [&[u8]; 3] = [
    include_bytes!("../../tests/fixtures/gguf/types.gguf"),
    include_bytes!("../../tests/fixtures/gguf/unusual.gguf"),
    include_bytes!("../../tests/fixtures/gguf/split-00001-of-00003.gguf"),
];

fuzz_target!(init: seed("gguf", SEEDS), |bytes: &[u8]| laws::arrays(bytes));
