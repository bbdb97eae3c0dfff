//! Ragged and sparse tensors, alone and as fields.

mod batching;
mod fields;
mod laws;
mod named_axes;
mod ragged;
mod sparse;

use extype::{ErrorKind, Result};

#[track_caller]
fn fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
