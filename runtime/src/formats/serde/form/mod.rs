//! Any value in serde's data model: the form that `#[extype(serde)]` and `json` share.
//!
//! A type's [`TypeForm`] is worked out once. It leads `read`, which turns serde's
//! tokens into a draft, `write`, and the JSON Schema. `docs/formats.md` describes the result.
//!
//! Structs and variants go by name in every format, so a changed type gives an error where a format
//! that goes by position would misread it. And every value takes at least one byte, so no stated
//! length can cost more time than the input has bytes.

pub mod expect;
pub mod layout;
pub mod read;
mod shape;
pub mod statics;
pub mod tensor;
pub mod trail;
pub mod write;

use extype::Field;
use extype::reflect::{Type, Value};
use serde::de::DeserializeSeed;
use serde::{Deserializer, Serialize, Serializer, de, ser};

use self::layout::TypeForm;
use self::trail::Trail;

/// The body of a derived `Serialize`.
pub fn serialize<T: Field, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    let value = Value::checked(value).map_err(ser::Error::custom)?;
    let trail = Trail::default();
    let written = write::root(value, &TypeForm::of(Type::of::<T>()), &trail).serialize(to);
    written.map_err(|cause| trail.into_fault().map_or(cause, ser::Error::custom))
}

/// The body of a derived `Deserialize`. A format's own error stays as it is, as callers ask it
/// whether the input ended early.
pub fn deserialize<'de, T: Field, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let trail = Trail::default();
    let draft = read::root(&TypeForm::of(Type::of::<T>()), &trail).deserialize(from);
    match draft {
        Ok(draft) => draft.build().map_err(de::Error::custom),
        Err(cause) => Err(trail.into_fault().map_or(cause, de::Error::custom)),
    }
}
