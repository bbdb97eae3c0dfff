//! The bytes of a PyTorch file. In the older format, a pickle's length can change freely.

#![no_main]

use extype_fuzz::{array_fixtures, laws, seed};
use libfuzzer_sys::fuzz_target;

fuzz_target!(init: seed("torch", array_fixtures(&["pt"])), |bytes: &[u8]| laws::arrays(bytes));
