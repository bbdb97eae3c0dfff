//! How a case ends, and the corpus's name for each kind of error.

use std::fmt::Display;

use extype::{Error, ErrorKind};
use serde_json::{Value, json};

/// What a case or one of its steps gives.
pub type Answer<T = Value> = Result<T, Stop>;

/// Why there is no value.
#[derive(Debug)]
pub enum Stop {
    /// The library refused.
    Refused(Error),
    /// A negative number where the API takes a `usize`, with its category.
    Negative(&'static str),
    /// The case cannot be run, so it fails whatever it expects.
    Unrunnable(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// For JSON that is not what the corpus's format says.
pub fn unexpected(expected: &str, found: impl Display) -> Stop {
    Stop::Unrunnable(format!("expected {expected}, found {found}"))
}

/// `{"ok": value}` or `{"error": category}`. Only [`Stop::Unrunnable`] stays an error.
pub fn outcome(answer: Answer) -> Answer {
    match answer {
        Ok(value) => Ok(json!({ "ok": value })),
        Err(Stop::Refused(error)) => Ok(json!({ "error": category(&error)? })),
        Err(Stop::Negative(category)) => Ok(json!({ "error": category })),
        Err(unrunnable) => Err(unrunnable),
    }
}

fn category(error: &Error) -> Answer<&'static str> {
    Ok(match error.kind() {
        ErrorKind::Shape => "shape",
        ErrorKind::DType => "dtype",
        ErrorKind::Incompatible => "incompatible",
        ErrorKind::Index => "index",
        ErrorKind::Occupied => "occupied",
        ErrorKind::Cleared => "cleared",
        ErrorKind::UnknownShape => "unknown_shape",
        ErrorKind::Closed => "closed",
        ErrorKind::Invalid => "invalid",
        _ => {
            return Err(unexpected(
                "an error of a kind in the corpus",
                format_args!("{error:?}"),
            ));
        }
    })
}
