//! Any value in serde's data model: the form that `#[extype(serde)]` and `json` share.
//!
//! `docs/json.md` describes the form. Structs and variants go by name in every format, so a changed type
//! gives an error where a format that goes by position would misread it. And every value takes at least one
//! byte, so no stated length can cost more time than the input has bytes.

pub mod expect;
pub mod object;
pub mod read;
mod read_record;
mod shape;
pub mod statics;
pub mod tensor;
pub mod trail;
pub mod write;

use extype::reflect::{Type, Value};
use extype::{Error, ErrorKind, Field};
use serde::de::DeserializeSeed;
use serde::{Deserializer, Serialize, Serializer, de, ser};

use self::read::Reading;
use self::trail::Trail;
use self::write::Writing;

/// serde_json reads no deeper, and a draft is built at this depth too.
const MOST_LEVELS: usize = 127;

/// The body of a derived `Serialize`.
pub fn serialize<T: Field, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    let trail = Trail::default();
    let written = Writing::new(
        Value::checked(value).map_err(ser::Error::custom)?,
        Type::of::<T>(),
        &trail,
    )
    .serialize(to);
    written.map_err(|cause| trail.into_fault().map_or(cause, ser::Error::custom))
}

/// The body of a derived `Deserialize`. A format's own error stays as it is, as callers ask it whether
/// the input ended early.
pub fn deserialize<'de, T: Field, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let trail = Trail::default();
    match Reading::new(Type::of::<T>(), &trail).deserialize(from) {
        Ok(draft) => draft.build().map_err(de::Error::custom),
        Err(cause) => Err(trail.into_fault().map_or(cause, de::Error::custom)),
    }
}

fn check_levels(levels: usize) -> extype::Result<()> {
    if levels <= MOST_LEVELS {
        return Ok(());
    }
    let message = format!("expected at most {MOST_LEVELS} levels of nesting, found more");
    Err(Error::new(ErrorKind::Limit, message))
}

/// For a kind of field that a later `reflect` has and this form lacks.
pub fn unsupported(found: impl std::fmt::Debug) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format_args!("expected a field that has a form, found {found:?}"),
    )
}
