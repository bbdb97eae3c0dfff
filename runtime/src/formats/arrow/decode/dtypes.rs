//! What becomes of a column whose dtype is not the declared one.

use crate::base::error::{Error, Result};
use crate::base::scalar::{Static, StaticRef, StaticType};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OtherDtype {
    Refuse,
    /// Refuse, and name the reader's option if it would have helped.
    SuggestCast,
    Cast,
}

impl OtherDtype {
    /// What `cast` gives, or the `refusal`.
    pub(super) fn settle<V>(
        self,
        cast: impl Fn() -> Result<V>,
        refusal: impl FnOnce() -> Error,
    ) -> Result<V> {
        match self {
            Self::Refuse => Err(refusal()),
            Self::SuggestCast if cast().is_ok() => {
                Err(refusal().hint("`Reader::cast` converts it"))
            }
            Self::SuggestCast => Err(refusal()),
            Self::Cast => cast(),
        }
    }
}

/// Whether a cast can make a static of this type.
pub(super) fn is_number_or_bool(ty: StaticType) -> bool {
    matches!(ty, StaticType::Bool | StaticType::F32 | StaticType::F64)
        || ty.integer_range().is_some()
}

/// Whether `found` and `ty` are numbers or bools of two kinds. All integers are one kind.
#[inline]
pub(super) fn needs_cast(found: StaticRef<'_>, ty: StaticType) -> bool {
    let differs = match found {
        StaticRef::Bool(_) => ty != StaticType::Bool,
        StaticRef::F32(_) => ty != StaticType::F32,
        StaticRef::F64(_) => ty != StaticType::F64,
        StaticRef::Int(_) => ty.integer_range().is_none(),
        _ => false,
    };
    differs && is_number_or_bool(ty)
}

/// [`Static::convert`], where a bool is 0 or 1, as in the cast of a tensor.
pub(super) fn converted(found: StaticRef<'_>, ty: StaticType) -> Result<StaticRef<'_>> {
    let value = match Static::of(found) {
        Static::Bool(flag) => Static::Int(flag.into()),
        number if ty == StaticType::Bool => match u8::try_from(number) {
            Ok(bit @ (0 | 1)) => Static::Bool(bit == 1),
            _ => number,
        },
        other => other,
    };
    Ok(value.convert(ty)?.to_static_ref().unwrap_or(found))
}
