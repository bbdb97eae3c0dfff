//! Shapes in the stored form: `[2, null, "seq", {"name": "n", "size": 3}, {"rest": "batch"}]`.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief};
use crate::spec::{Axes, Dim, TensorShape};
use crate::tensor::check_rank;

/// Anything parses as one of these, so that a wrong axis is reported with its path.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum StoredAxis {
    Any,
    Size(usize),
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
    let Axes {
        dims,
        rest,
        rest_name,
    } = shape.axes();
    let mut axes: Vec<_> = (dims.into_iter())
        .map(|dim| match (dim.name, dim.size) {
            (None, None) => StoredAxis::Any,
            (None, Some(size)) => StoredAxis::Size(size),
            (Some(name), None) => StoredAxis::Name(name.into()),
            (Some(name), Some(size)) => StoredAxis::Sized {
                name: name.into(),
                size,
            },
        })
        .collect();
    if let Some(position) = rest {
        axes.insert(
            position,
            StoredAxis::Rest {
                rest: rest_name.unwrap_or_default().into(),
            },
        );
    }
    Ok(axes)
}

pub(super) fn restore(stored: Vec<StoredAxis>) -> Result<TensorShape> {
    check_rank(
        stored
            .iter()
            .filter(|axis| !matches!(axis, StoredAxis::Rest { .. }))
            .count(),
    )?;
    let name = |text: String| -> Result<Option<Name>> {
        if text.is_empty() {
            bail!(Format, "expected a dim name, found \"\"");
        }
        Ok(Some(text.into()))
    };
    let mut axes = Axes::default();
    for (position, axis) in stored.into_iter().enumerate() {
        match axis {
            StoredAxis::Any => axes.dims.push(Dim::default()),
            StoredAxis::Size(size) => axes.dims.push(Dim {
                size: Some(size),
                name: None,
            }),
            StoredAxis::Name(text) => axes.dims.push(Dim {
                size: None,
                name: name(text)?,
            }),
            StoredAxis::Sized { name: text, size } => axes.dims.push(Dim {
                size: Some(size),
                name: name(text)?,
            }),
            StoredAxis::Rest { rest } if axes.rest.is_none() => {
                axes.rest = Some(position);
                axes.rest_name = (!rest.is_empty()).then(|| rest.into());
            }
            wrong => return Err(wrong.refusal(position)),
        }
    }
    axes.try_finish()
}
