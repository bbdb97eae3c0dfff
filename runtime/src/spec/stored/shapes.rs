//! Shapes in the stored form: `[2, null, "seq", {"name": "n", "size": 3}, {"rest": "batch"}]`.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::brief;
use crate::spec::{Axis, TensorShape};
use crate::tensor::check_rank;

/// Anything parses as one of these, so that a wrong axis is reported with its path.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum StoredAxis {
    // First, as each form that is tried in vain costs an error.
    Size(usize),
    Any,
    Name(String),
    /// Arithmetic in a declared pattern, in postfix order: `[3, "hidden", "*"]`.
    Postfix(Vec<Token>),
    Sized {
        name: String,
        size: usize,
    },
    /// `""` is a `..` without a name.
    Rest {
        rest: String,
    },
    Range(StoredRange),
    #[serde(skip_serializing)]
    WrongNumber(f64),
    #[serde(skip_serializing)]
    Wrong(IgnoredAny),
}

/// A range in a declared pattern: `{"name": "seq", "min": 1, "max": 512}`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredRange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) min: Option<StoredBound>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) max: Option<StoredBound>,
    /// In place of `max`, an end that is not in the range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) below: Option<StoredBound>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum StoredBound {
    Atom(Token),
    Postfix(Vec<Token>),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Token {
    Size(usize),
    Word(String),
}

impl StoredAxis {
    pub(super) fn refusal(&self, position: usize) -> Error {
        let found = match self {
            Self::WrongNumber(number) => brief(number),
            Self::Rest { .. } => "a second `rest`".into(),
            Self::Postfix(_) => "a list".into(),
            _ => "something else".into(),
        };
        Error::mismatch(
            ErrorKind::Format,
            format_args!("a size, a name or null for axis {position}"),
            found,
        )
    }
}

pub(super) fn store(shape: &TensorShape) -> Result<Vec<StoredAxis>> {
    check_rank(shape.len())?;
    let stored = |item| match item {
        Axis::One { size, name } => match (name.map(String::from), size) {
            (None, None) => StoredAxis::Any,
            (None, Some(size)) => StoredAxis::Size(size),
            (Some(name), None) => StoredAxis::Name(name),
            (Some(name), Some(size)) => StoredAxis::Sized { name, size },
        },
        Axis::Rest { name } => StoredAxis::Rest {
            rest: name.unwrap_or_default().into(),
        },
    };
    Ok(Axis::list(shape).into_iter().map(stored).collect())
}

pub(super) fn restore(stored: Vec<StoredAxis>) -> Result<TensorShape> {
    let mut has_rest = false;
    let items = stored.iter().enumerate().map(|(position, axis)| {
        let (size, name) = match axis {
            StoredAxis::Any => (None, None),
            StoredAxis::Size(size) => (Some(*size), None),
            StoredAxis::Name(name) => (None, Some(&**name)),
            StoredAxis::Sized { name, size } => (Some(*size), Some(&**name)),
            StoredAxis::Rest { rest } if !std::mem::replace(&mut has_rest, true) => {
                let name = Some(&**rest).filter(|name| !name.is_empty());
                return Ok(Axis::Rest { name });
            }
            wrong => return Err(wrong.refusal(position)),
        };
        Ok(Axis::One { size, name })
    });
    Axis::join(items.collect::<Result<Vec<_>>>()?).map_err(|error| match error.kind() {
        ErrorKind::Shape => error.with_kind(ErrorKind::Format),
        _ => error,
    })
}
