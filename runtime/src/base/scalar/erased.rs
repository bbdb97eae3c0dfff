//! A static as the walk and specs hold it, which may be an opaque value of any type.

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::base::dtype::DType;
use crate::base::key::Integer;
use crate::base::text::{Name, same_text};

/// A field marked `opaque`, with its type erased.
pub trait OpaqueValue: Any + Debug + Send + Sync {
    fn same(&self, other: &dyn Any) -> bool;
    fn feed(&self, hasher: &mut dyn Hasher);
    fn share(&self) -> Arc<dyn OpaqueValue>;
}

impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> OpaqueValue for T {
    fn same(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }

    fn share(&self) -> Arc<dyn OpaqueValue> {
        Arc::new(self.clone())
    }
}

/// Tells whether an opaque value equals its field's `default`.
pub type IsDefault = Option<fn(&dyn Any) -> bool>;

/// A borrowed static value.
///
/// `==` is the specs' equality: floats compare by canonical bits, so NaN equals NaN.
#[derive(Clone, Copy)]
pub enum StaticRef<'a> {
    Unit,
    Bool(bool),
    Char(char),
    Int(Integer),
    F32(f32),
    F64(f64),
    Str(&'a str),
    DType(DType),
    Opaque(&'a dyn OpaqueValue, IsDefault),
    /// An opaque value that equals its field's default: the only kind that can be stored.
    Default,
}

/// An owned static value.
#[derive(Clone)]
pub enum OwnedStatic {
    /// Any value that borrows nothing.
    Plain(StaticRef<'static>),
    Str(Name),
    Opaque(Arc<dyn OpaqueValue>),
}

// Nothing is ever changed through an `OwnedStatic`.
impl UnwindSafe for OwnedStatic {}
impl RefUnwindSafe for OwnedStatic {}

impl StaticRef<'_> {
    pub(crate) fn as_size(self) -> Option<usize> {
        match self {
            Self::Int(size) => size.to(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn into_owned(self) -> OwnedStatic {
        OwnedStatic::Plain(match self.settled() {
            Self::Str(text) => return OwnedStatic::Str(Name::new(text)),
            Self::Opaque(value, _) => return OwnedStatic::Opaque(value.share()),
            Self::Unit => StaticRef::Unit,
            Self::Bool(value) => StaticRef::Bool(value),
            Self::Char(value) => StaticRef::Char(value),
            Self::Int(value) => StaticRef::Int(value),
            Self::F32(value) => StaticRef::F32(value),
            Self::F64(value) => StaticRef::F64(value),
            Self::DType(value) => StaticRef::DType(value),
            Self::Default => StaticRef::Default,
        })
    }

    /// Whether this is `-0.0`, which specs take for `0.0`.
    pub(crate) fn is_negative_zero(&self) -> bool {
        match *self {
            Self::F32(value) => value == 0.0 && value.is_sign_negative(),
            Self::F64(value) => value == 0.0 && value.is_sign_negative(),
            _ => false,
        }
    }

    /// Values' equality, under which NaN differs from NaN.
    #[inline]
    pub(crate) fn equals_as_value(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::F32(a), Self::F32(b)) => a == b,
            (Self::F64(a), Self::F64(b)) => a == b,
            _ => self == other,
        }
    }

    #[inline]
    fn settled(self) -> Self {
        match self {
            Self::Opaque(value, Some(is_default)) if is_default(value) => Self::Default,
            other => other,
        }
    }
}

fn canonical_bits(value: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    if value.is_nan() {
        f64::NAN.to_bits()
    } else {
        (value + 0.0).to_bits()
    }
}

impl PartialEq for StaticRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unit, Self::Unit) | (Self::Default, Self::Default) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Char(a), Self::Char(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (&Self::F32(a), &Self::F32(b)) => canonical_bits(a.into()) == canonical_bits(b.into()),
            (&Self::F64(a), &Self::F64(b)) => canonical_bits(a) == canonical_bits(b),
            (Self::Str(a), Self::Str(b)) => same_text(a, b),
            (Self::DType(a), Self::DType(b)) => a == b,
            (Self::Opaque(a, _), Self::Opaque(b, _)) => a.same(*b),
            (Self::Default, value @ Self::Opaque(..))
            | (value @ Self::Opaque(..), Self::Default) => {
                matches!(value.settled(), Self::Default)
            }
            _ => false,
        }
    }
}

impl Hash for StaticRef<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self.settled() {
            Self::Unit | Self::Default => {}
            Self::Bool(value) => value.hash(hasher),
            Self::Char(value) => value.hash(hasher),
            Self::Int(value) => value.hash(hasher),
            Self::F32(value) => canonical_bits(value.into()).hash(hasher),
            Self::F64(value) => canonical_bits(value).hash(hasher),
            Self::Str(value) => value.hash(hasher),
            Self::DType(value) => value.hash(hasher),
            Self::Opaque(value, _) => value.feed(hasher),
        }
    }
}

impl Display for StaticRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Str(value) => write!(f, "{value:?}"),
            Self::DType(value) => write!(f, "{value}"),
            Self::Opaque(value, _) => write!(f, "{value:?}"),
            Self::Default => f.write_str("default"),
        }
    }
}

impl OwnedStatic {
    #[inline]
    pub(crate) fn as_ref(&self) -> StaticRef<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Str(text) => StaticRef::Str(text),
            Self::Opaque(value) => StaticRef::Opaque(&**value, None),
        }
    }
}

impl PartialEq for OwnedStatic {
    fn eq(&self, other: &Self) -> bool {
        self.as_ref() == other.as_ref()
    }
}

impl Eq for OwnedStatic {}

impl Debug for OwnedStatic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.as_ref(), f)
    }
}

impl Hash for OwnedStatic {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_ref().hash(hasher);
    }
}
