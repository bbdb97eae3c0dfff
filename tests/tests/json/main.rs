//! `extype::json` and `#[extype(serde)]`.

mod aliases;
mod errors;
mod fixtures;
mod flatten;
mod form;
#[cfg(feature = "python")]
mod python;
mod round_trip;
mod serde_attribute;
mod types;

use extype::{Field, json};
use extype_tests::alloc::Counting;
use extype_tests::random;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The value is written as this text, and the text is read as the value.
#[track_caller]
fn assert_form<T: Field>(value: T, text: &str) {
    assert_eq!(json::to_string(&value).unwrap(), text);
    assert_eq!(
        random::bits(&json::from_str::<T>(text).unwrap()),
        random::bits(&value)
    );
}

#[track_caller]
fn refusal<T: Field>(text: &str) -> extype::Error {
    json::from_str::<T>(text)
        .err()
        .expect("the text was accepted")
}
