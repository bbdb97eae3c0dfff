use std::fmt;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{self, Integer, Key, KeyRef, StaticRef, StaticType};
use crate::base::text::brief;

/// A static value, or the key of a map.
///
/// It displays as plain text, with no quotes, and [`parse`](Self::parse) reads that back.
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
    /// A value of the type `ty`, from its text.
    ///
    /// ```
    /// use extype::reflect::{Static, StaticType};
    ///
    /// assert_eq!(Static::parse(&Static::F32(0.1).to_string(), StaticType::F32)?, Static::F32(0.1));
    /// assert!(Static::parse("256", StaticType::U8).is_err());
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is no value of that type. Of an opaque field, only the `default` is.
    pub fn parse(text: &'a str, ty: StaticType) -> Result<Self> {
        // `parse` turns a number that is too large into infinity, whose own names have no digit.
        let fits = |number: f64| {
            number.is_finite() || !text.contains(|digit: char| digit.is_ascii_digit())
        };
        let parsed = match ty {
            StaticType::Unit => (text == "()").then_some(Self::Unit),
            StaticType::Opaque => (text == "default").then_some(Self::Opaque { is_default: true }),
            StaticType::Bool => text.parse().ok().map(Self::Bool),
            StaticType::Char => text.parse().ok().map(Self::Char),
            StaticType::F32 => text
                .parse()
                .ok()
                .filter(|&number: &f32| fits(number.into()))
                .map(Self::F32),
            StaticType::F64 => text
                .parse()
                .ok()
                .filter(|&number| fits(number))
                .map(Self::F64),
            StaticType::String => Some(Self::Str(text)),
            StaticType::DType => text.parse().ok().map(Self::DType),
            _ => {
                let number = text.parse().ok().filter(|&number| ty.holds(number));
                number.map(|number| Self::of_key(KeyRef::Int(number)))
            }
        };
        parsed.ok_or_else(|| {
            let expected = format!("a value of {}", ty.name());
            Error::mismatch(ErrorKind::Static, expected, brief(format_args!("{text:?}")))
        })
    }

    pub(super) fn of(value: StaticRef<'a>) -> Self {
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

    pub(super) fn of_key(key: KeyRef<'a>) -> Self {
        match key {
            KeyRef::Str(text) => Self::Str(text),
            KeyRef::Int(number) => match number.to() {
                Some(number) => Self::Int(number),
                None => Self::LargeInt(number.to().unwrap_or(u128::MAX)),
            },
        }
    }

    /// `None` for an opaque value that is not known.
    pub(super) fn to_owned(self) -> Option<scalar::Static> {
        let value = match self {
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
        };
        Some(value.to_static())
    }

    /// `None` unless it is a string or an integer.
    pub(super) fn to_key(self) -> Option<Key> {
        match self {
            Self::Str(text) => Some(Key::Str(text.into())),
            Self::Int(number) => Some(Key::Int(Integer::signed(number))),
            Self::LargeInt(number) => Some(Key::Int(Integer::unsigned(number))),
            _ => None,
        }
    }
}
