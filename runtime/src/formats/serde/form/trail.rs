//! Our errors and their paths, carried beside a serde format's own error type.

use std::cell::{Cell, RefCell};

use extype::reflect::{Member, Segment, Static, StaticType};
use extype::{Error, ErrorKind};
use serde::{de, ser};

pub use super::super::super::refusals::{check_levels, mismatch, quoted, unknown, unsupported};

/// Why a walk failed, and where. A format's error can hold neither, so it is only the *signal*
/// that makes the walk end.
#[derive(Default)]
pub struct Trail {
    /// `None` if the format itself failed.
    fault: Cell<Option<Error>>,
    /// Innermost first.
    steps: RefCell<Vec<TrailStep>>,
}

/// The way from a value to one child.
pub enum TrailStep {
    /// A field, and then the flattened fields that it lies in.
    Field(&'static [Member<'static>]),
    /// The text of a map's key, and its type.
    Key(String, StaticType),
    Other(Segment<'static>),
}

impl Trail {
    /// Ends a read.
    #[cold]
    pub fn refuse<E: de::Error>(&self, fault: Error) -> E {
        let signal = E::custom(&fault);
        self.fault.set(Some(fault));
        signal
    }

    /// Ends a write.
    #[cold]
    pub fn abandon<E: ser::Error>(&self, fault: Error) -> E {
        let signal = E::custom(&fault);
        self.fault.set(Some(fault));
        signal
    }

    /// Notes a step that a failed walk takes on its way out, and hands the signal on.
    #[cold]
    pub fn leave<E>(&self, step: TrailStep, signal: E) -> E {
        self.steps.borrow_mut().push(step);
        signal
    }

    /// Our own error with its path, if the format is not to blame.
    pub fn into_fault(self) -> Option<Error> {
        let fault = self.fault.take()?;
        Some(self.into_error(|| fault))
    }

    /// Our own error or else the format's, with its path.
    pub fn into_error(self, of_format: impl FnOnce() -> Error) -> Error {
        let error = self.fault.take().unwrap_or_else(of_format);
        self.steps
            .take()
            .iter()
            .fold(error, |error, step| step.locate(error))
    }
}

impl TrailStep {
    pub fn locate(&self, error: Error) -> Error {
        match self {
            Self::Field(members) => members
                .iter()
                .fold(error, |error, member| member.locate(error)),
            Self::Key(text, ty) => {
                let key = Static::parse(text, *ty).unwrap_or(Static::Str(text));
                error.within(Segment::Key(key))
            }
            Self::Other(segment) => error.within(*segment),
        }
    }
}

pub fn repeated_key(key: &str) -> Error {
    mismatch(
        ErrorKind::Structure,
        "each key once",
        quoted(key) + " twice",
    )
}

pub fn missing_key(key: &str) -> Error {
    let message = format!("the key {} is missing", quoted(key));
    Error::new(ErrorKind::Structure, message)
}

/// A scalar in a message.
pub fn describe(found: Static<'_>) -> String {
    match found {
        Static::Unit => "null".into(),
        Static::Str(text) => quoted(text),
        other => other.to_string(),
    }
}
