//! Any value as JSON, checked when it is read, and a JSON Schema for its type.
//!
//! ```
//! use extype::{ExtensionType, Tensor, json};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Tokens {
//!     #[extype(shape = [seq])]
//!     ids: Tensor<i64>,
//!     #[extype(shape = [seq])]
//!     mask: Tensor<bool>,
//! }
//!
//! let text = r#"{"ids":[7,8],"mask":[true,false]}"#;
//! let tokens: Tokens = json::from_str(text)?;
//! assert_eq!(json::to_string(&tokens)?, text);
//! assert!(json::from_str::<Tokens>(r#"{"ids": [7, 8], "mask": [true]}"#).is_err());
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! The manual's page `formats.md` gives the form of each kind of field.
//!
//! # Errors
//!
//! An error has the path of its field, and the index of an element in its message.
//!
//! | input | `ErrorKind` |
//! |---|---|
//! | text that is not JSON, such as a comment, or the bare `NaN` that Python's `json` writes | `Format` |
//! | an unknown key or variant, with its near miss; a missing or repeated key; an array in place of an object | `Structure` |
//! | uneven rows; a `shape` that disagrees with its `data` | `Shape` |
//! | an element that does not fit, such as 256 for a `u8` or 1.5 for an integer | `DType` |
//! | a static that does not fit | `Static` |
//! | more than 64 axes, or more than 127 levels of nesting | `Limit` |
//!
//! A level is a struct, a variant, a container or an axis. Writing has the same limit, so what is
//! written can always be read. No memory is allocated for elements that the input does not hold.

mod schema;
pub(super) mod text;

use extype::reflect::{Draft, Type, Value};
use extype::{Field, Result};

pub use self::schema::schema;
use super::form::layout::TypeForm;
use super::form::trail::Trail;
use super::form::{read, write};

/// A value as JSON, on one line.
///
/// # Errors
///
/// If the value fails its type's checks, an `opaque` field differs from its `default`, `flatten`
/// gives two fields one key, the value nests too deep to be read again, or a foreign leaf cannot be
/// copied to the host.
pub fn to_string<T: Field>(value: &T) -> Result<String> {
    to_text(Value::checked(value)?, Type::of::<T>())
}

/// Reads a value, and runs its type's checks.
///
/// # Errors
///
/// With the path: [`Format`](extype::ErrorKind::Format) for text that is not JSON, and the kind of the
/// mismatch for JSON that does not fit the type.
pub fn from_str<T: Field>(text: &str) -> Result<T> {
    to_draft(text, Type::of::<T>())?.build()
}

/// [`from_str`] for bytes.
///
/// # Errors
///
/// As for [`from_str`], and if the bytes are not UTF-8.
pub fn from_slice<T: Field>(bytes: &[u8]) -> Result<T> {
    from_str(text::from_utf8(bytes)?)
}

// These two are not generic, so that they are compiled once and not in each crate that calls them.

fn to_text(value: Value<'_>, ty: Type) -> Result<String> {
    let trail = Trail::default();
    let written = serde_json::to_string(&write::root(value, &TypeForm::of(ty), &trail));
    written.map_err(|cause| trail.into_error(|| text::unwritten(cause)))
}

fn to_draft(text: &str, ty: Type) -> Result<Draft> {
    let trail = Trail::default();
    let draft = text::parse(text, read::root(&TypeForm::of(ty), &trail));
    draft.map_err(|cause| trail.into_error(|| cause))
}
