//! Our errors and their paths, carried beside a serde format's own error type.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use extype::reflect::{Member, Segment, Static, StaticType};
use extype::{Error, ErrorKind};
use serde::{de, ser};

/// Why a walk failed, and where. A format's error can hold neither, so it only makes the walk end.
#[derive(Default)]
pub struct Trail {
    /// `None` if the format itself failed.
    fault: Cell<Option<Error>>,
    /// Innermost first.
    steps: RefCell<Vec<Step>>,
}

/// The way from a value to one child.
pub enum Step {
    Member(Member<'static>),
    Index(usize),
    /// The text of a key, and its type.
    Key(String, StaticType),
    /// A part of a ragged or a sparse tensor.
    Part(&'static str),
}

impl Trail {
    /// Ends a read.
    #[cold]
    pub fn refuse<E: de::Error>(&self, fault: Error) -> E {
        let signal = E::custom(&fault);
        self.fault.set(Some(fault));
        signal
    }

    /// Ends a read with "expected this, found that".
    #[cold]
    pub fn mismatch<E: de::Error>(
        &self,
        kind: ErrorKind,
        expected: impl Display,
        found: impl Display,
    ) -> E {
        self.refuse(mismatch(kind, expected, found))
    }

    /// Ends a write.
    #[cold]
    pub fn abandon<E: ser::Error>(&self, fault: Error) -> E {
        let signal = E::custom(&fault);
        self.fault.set(Some(fault));
        signal
    }

    /// Notes a step that a failed walk takes on its way out, and hands the format's error on.
    #[cold]
    pub fn leave<E>(&self, step: Step, signal: E) -> E {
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
            .fold(error, |error, step| match step {
                Step::Member(member) => member.locate(error),
                Step::Index(index) => error.within(Segment::Index(*index)),
                Step::Key(text, ty) => error.within(Segment::Key(
                    Static::parse(text, *ty).unwrap_or(Static::Str(text)),
                )),
                Step::Part(name) => error.within(Segment::Field {
                    name,
                    key: Some(name),
                }),
            })
    }
}

#[cold]
pub fn mismatch(kind: ErrorKind, expected: impl Display, found: impl Display) -> Error {
    Error::new(kind, format_args!("expected {expected}, found {found}"))
}

/// Someone's text in a message: in quotes, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
