//! Whether a call may use a value's rows, and how many there are. Every call that cuts, reorders, joins or
//! pads rows asks here.
//!
//! Whether comes from declarations and ranks, never from sizes. With `reward: [batch]` beside
//! `h: [layers, batch]`, axis 0 is not one dim, even while there are as many layers as samples.

use super::survey::Survey;
use crate::error::{Error, ErrorKind, Result};
use crate::field::{BuiltField, Field, Node, Scope, Step};
use crate::spec::RowScope;

/// The number of rows, which every tensor must share. They are axis 0, unless the type declares `rows`.
///
/// # Errors
///
/// If a tensor has no such axis, two disagree, or nothing in the value has rows.
pub fn len<T: Field>(batch: &T) -> Result<usize> {
    RowUse::Count.len(batch.__node())
}

/// What a call does with the rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowUse {
    Count,
    Slice,
    Gather,
    Concat,
    /// The value is an item, and the rows will be a new axis.
    Stack,
    PadAndStack,
    /// The value was just made of rows that were stored one by one.
    #[cfg(feature = "arrow")]
    Collate,
}

impl RowUse {
    /// The number of rows, if the call may use them.
    pub(crate) fn len(self, batch: Node<'_>) -> Result<usize> {
        let nothing = || {
            Error::mismatch(ErrorKind::Invalid, "a batch with a tensor to count its rows by", "no tensors")
        };
        self.count(batch)?.ok_or_else(nothing)
    }

    /// As [`len`](Self::len), with `None` if nothing in the value has rows.
    pub(crate) fn count(self, batch: Node<'_>) -> Result<Option<usize>> {
        let survey = Survey::of(batch, self);
        with_refusal(survey.rows, survey.refusal)
    }

    /// Passes on the outcome of a call that does not count rows, unless the call is refused for `value`.
    #[inline]
    pub(crate) fn guard<R>(self, value: Node<'_>, outcome: Result<R>) -> Result<R> {
        with_refusal(outcome, Survey::of(value, self).refusal)
    }

    pub(super) fn adds_an_axis(self) -> bool {
        matches!(self, Self::Stack | Self::PadAndStack)
    }

    pub(super) fn counts(self) -> bool {
        matches!(self, Self::Count | Self::Slice | Self::Gather | Self::Concat)
    }
}

/// An error that the call found itself keeps its kind and its path, and gains the reason for the refusal.
#[inline]
fn with_refusal<R>(outcome: Result<R>, refusal: Option<Error>) -> Result<R> {
    let Some(refusal) = refusal else { return outcome };
    match outcome {
        Ok(_) => Err(refusal),
        Err(error) if error.kind() == ErrorKind::Shape && error.message() != refusal.message() => {
            Err(error.hint(refusal.message()))
        }
        Err(error) => Err(error),
    }
}

impl Scope for RowScope<'static> {
    #[inline]
    fn enter(&self, step: Step<'_>) -> Self {
        match step {
            Step::Field(record, index) => self.field(record.declaration(), record.variant, index),
            Step::Index(_) => self.item(),
            Step::Key(_) | Step::Inner => *self,
        }
    }

    #[inline(always)]
    fn enter_field<'a>(&self, (record, variant, index): BuiltField, _: impl FnOnce() -> Step<'a>) -> Self {
        self.field(record, variant, index)
    }
}
