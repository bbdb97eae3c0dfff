//! Batching, padding and slicing of whole values.

mod along;
mod axes;
mod buffers;
mod computed;
mod custom;
mod declared_rows;
mod laws;
mod memory;
mod mix;
mod pad_by_name;
mod padding;
mod row_laws;
mod row_limits;
mod rows;
mod stacking;
mod windows_and_beams;
mod windows_and_filters;

use extype::{Error, ErrorKind, ExtensionType, Result, Tensor};

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq], pad = -100)]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
    language: String,
}

fn tokens(ids: &[i64]) -> Tokens {
    Tokens::new(ids.into(), ids.iter().map(|_| true).collect(), "en".into()).unwrap()
}

#[track_caller]
fn fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error: Error = outcome.unwrap_err();
    assert_eq!((error.to_string().as_str(), error.kind()), (message, kind));
}
