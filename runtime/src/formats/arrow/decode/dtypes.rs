//! What becomes of a column whose dtype is not the declared one.

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{Integer, StaticRef, StaticType};
use crate::tensor::{DynTensor, Tensor};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::formats::arrow) enum OtherDtype {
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

/// The dtype to cast `found` to, if it and `ty` are numbers or bools of two kinds. All integers are one kind.
pub(super) fn static_target(found: StaticRef<'_>, ty: StaticType) -> Option<DType> {
    let target = static_dtype(ty)?;
    let differs = match found {
        StaticRef::Bool(_) => target != DType::Bool,
        StaticRef::F32(_) => target != DType::F32,
        StaticRef::F64(_) => target != DType::F64,
        StaticRef::Int(_) => !matches!(target, DType::I64 | DType::U64),
        _ => false,
    };
    differs.then_some(target)
}

/// The dtype that a static of this type is cast through.
pub(super) fn static_dtype(ty: StaticType) -> Option<DType> {
    match ty {
        StaticType::Bool => Some(DType::Bool),
        StaticType::F32 => Some(DType::F32),
        StaticType::F64 => Some(DType::F64),
        _ if ty.holds(Integer::signed(-1)) => Some(DType::I64),
        _ if ty.holds(Integer::signed(0)) => Some(DType::U64),
        _ => None,
    }
}

/// A static, cast as the one element of a tensor. `target` is from [`static_target`].
pub(super) fn cast_static(
    found: StaticRef<'_>,
    ty: StaticType,
    target: DType,
) -> Result<StaticRef<'static>> {
    let unfit = || {
        Error::mismatch(
            ErrorKind::Static,
            format_args!("a value that fits {}", ty.name()),
            found,
        )
    };
    let cast = as_tensor(found)
        .and_then(|tensor| tensor.cast(target).ok())
        .ok_or_else(unfit)?;
    let integer = match target {
        DType::Bool => return Ok(StaticRef::Bool(cast.as_slice()?[0])),
        DType::F32 => return Ok(StaticRef::F32(cast.as_slice()?[0])),
        DType::F64 => return Ok(StaticRef::F64(cast.as_slice()?[0])),
        DType::I64 => Integer::signed(cast.as_slice::<i64>()?[0].into()),
        _ => Integer::unsigned(cast.as_slice::<u64>()?[0].into()),
    };
    if ty.holds(integer) {
        Ok(StaticRef::Int(integer))
    } else {
        Err(unfit())
    }
}

fn as_tensor(value: StaticRef<'_>) -> Option<DynTensor> {
    Some(match value {
        StaticRef::Bool(flag) => Tensor::scalar(flag).into(),
        StaticRef::F32(number) => Tensor::scalar(number).into(),
        StaticRef::F64(number) => Tensor::scalar(number).into(),
        StaticRef::Int(number) => match number.to::<i64>() {
            Some(signed) => Tensor::scalar(signed).into(),
            None => Tensor::scalar(number.to::<u64>()?).into(),
        },
        _ => return None,
    })
}
