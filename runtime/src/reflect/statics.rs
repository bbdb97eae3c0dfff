use crate::dtype::DType;
use crate::scalar::{self, Integer, Key, KeyRef, StaticRef};

/// A static value, or the key of a map.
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

impl<'a> Static<'a> {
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
            StaticRef::Opaque(..) | StaticRef::Default => {
                Self::Opaque { is_default: value == StaticRef::Default }
            }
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
