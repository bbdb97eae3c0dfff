//! A static as formats and users see it.

use std::fmt;

use super::erased::{OwnedStatic, StaticRef};
use crate::base::dtype::DType;
use crate::base::key::{Integer, Key, KeyRef};

/// A static value, or the key of a map.
///
/// It displays as plain text, with no quotes, and [`parse`](Self::parse) reads that back.
/// [`convert`](Self::convert) gives it another type, and `try_from` makes a Rust number of it by
/// the same rules.
///
/// ```
/// use extype::reflect::Static;
///
/// assert_eq!(u8::try_from(Static::F64(2.0))?, 2);
/// assert!(f32::try_from(Static::F64(1e300)).is_err());
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Static<'a> {
    /// `()` or a `PhantomData`.
    Unit,
    /// A `bool`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// An integer of any type.
    Int(i128),
    /// A `u128` above `i128::MAX`.
    LargeInt(u128),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `String`.
    Str(&'a str),
    /// A dtype.
    DType(DType),
    /// A field marked `opaque`. It can be built only as its `default`.
    Opaque {
        /// Whether it equals its field's `default`.
        is_default: bool,
    },
}

impl fmt::Display for Static<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Char(character) => write!(f, "{character}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::LargeInt(number) => write!(f, "{number}"),
            Self::F32(number) => write!(f, "{number:?}"),
            Self::F64(number) => write!(f, "{number:?}"),
            Self::Str(text) => f.write_str(text),
            Self::DType(dtype) => write!(f, "{dtype}"),
            Self::Opaque { is_default: true } => f.write_str("default"),
            Self::Opaque { is_default: false } => f.write_str("opaque"),
        }
    }
}

impl<'a> Static<'a> {
    pub(crate) fn of(value: StaticRef<'a>) -> Self {
        match value {
            StaticRef::Unit => Self::Unit,
            StaticRef::Bool(flag) => Self::Bool(flag),
            StaticRef::Char(character) => Self::Char(character),
            StaticRef::Int(number) => Self::of_key(KeyRef::Int(number)),
            StaticRef::F32(number) => Self::F32(number),
            StaticRef::F64(number) => Self::F64(number),
            StaticRef::Str(text) => Self::Str(text),
            StaticRef::DType(dtype) => Self::DType(dtype),
            StaticRef::Opaque(..) | StaticRef::Default => Self::Opaque {
                is_default: value == StaticRef::Default,
            },
        }
    }

    pub(crate) fn of_key(key: KeyRef<'a>) -> Self {
        match key {
            KeyRef::Str(text) => Self::Str(text),
            KeyRef::Int(number) => match number.to() {
                Some(number) => Self::Int(number),
                None => Self::LargeInt(number.to().unwrap_or(u128::MAX)),
            },
        }
    }

    /// `None` for an opaque value that is not known.
    pub(crate) fn to_owned_static(self) -> Option<OwnedStatic> {
        self.to_static_ref().map(StaticRef::into_owned)
    }

    /// As for [`to_owned_static`](Self::to_owned_static).
    pub(crate) fn to_static_ref(self) -> Option<StaticRef<'a>> {
        Some(match self {
            Self::Unit => StaticRef::Unit,
            Self::Bool(flag) => StaticRef::Bool(flag),
            Self::Char(character) => StaticRef::Char(character),
            Self::Int(number) => StaticRef::Int(Integer::signed(number)),
            Self::LargeInt(number) => StaticRef::Int(Integer::unsigned(number)),
            Self::F32(number) => StaticRef::F32(number),
            Self::F64(number) => StaticRef::F64(number),
            Self::Str(text) => StaticRef::Str(text),
            Self::DType(dtype) => StaticRef::DType(dtype),
            Self::Opaque { is_default } => is_default.then_some(StaticRef::Default)?,
        })
    }

    /// `None` unless it is a string or an integer.
    pub(crate) fn to_key(self) -> Option<Key> {
        match self {
            Self::Str(text) => Some(Key::Str(text.into())),
            Self::Int(number) => Some(Key::Int(Integer::signed(number))),
            Self::LargeInt(number) => Some(Key::Int(Integer::unsigned(number))),
            _ => None,
        }
    }
}
