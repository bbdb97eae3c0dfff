//! The bytes of an `.npz` or `.npy` file.

#![no_main]

use extype_fuzz::{array_fixtures, laws, seed};
use libfuzzer_sys::fuzz_target;

fuzz_target!(init: seed("npz", array_fixtures(&["npz", "npy"])), |bytes: &[u8]| laws::arrays(bytes));
