//! Static values.

use extype::reflect::{Static, StaticType};
use extype::{Error, ErrorKind, Result};
use serde::{Serialize, Serializer};

use super::expect::Hint;
use super::trail::{describe, mismatch};

/// A scalar as a static of type `ty`. A null is `()`, or an opaque field at its default.
#[inline]
pub fn convert(found: Static<'_>, ty: StaticType) -> Result<Static<'_>> {
    match (found, ty) {
        (Static::Unit, StaticType::Unit) => Ok(found),
        (Static::Unit, StaticType::Opaque) => Ok(Static::Opaque { is_default: true }),
        (Static::Unit, _) | (_, StaticType::Unit | StaticType::Opaque) => {
            Err(refusal(ty, &describe(found)))
        }
        _ => found.convert(ty),
    }
}

pub fn refusal(ty: StaticType, found: &str) -> Error {
    let expected = match ty {
        StaticType::Unit => "null".into(),
        StaticType::Opaque => "null for an opaque field".into(),
        _ => format!("a value of {}", ty.name()),
    };
    mismatch(ErrorKind::Static, expected, found)
}

/// How a static of this type is written.
#[inline]
pub fn hint(ty: StaticType) -> Hint {
    match ty {
        StaticType::Unit | StaticType::Opaque => Hint::Null,
        StaticType::Bool => Hint::Bool,
        StaticType::F32 => Hint::F32,
        StaticType::F64 => Hint::F64,
        StaticType::I128 => Hint::I128,
        StaticType::U128 => Hint::U128,
        _ => match ty.integer_range() {
            Some((0, _)) => Hint::U64,
            Some(_) => Hint::I64,
            None => Hint::Text,
        },
    }
}

/// A static of this type. An opaque one is taken to be at its default.
pub struct WriteStatic<'a>(pub StaticType, pub Static<'a>);

impl Serialize for WriteStatic<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // Each integer has its type, so no cast here changes it.
        match (self.1, hint(self.0)) {
            // A unit would take no byte in some formats.
            (_, Hint::Null) => to.serialize_none(),
            (Static::Bool(flag), _) => to.serialize_bool(flag),
            (Static::Int(number), Hint::I64) => to.serialize_i64(number as i64),
            (Static::Int(number), Hint::U64) => to.serialize_u64(number as u64),
            (Static::Int(number), Hint::U128) => to.serialize_u128(number as u128),
            (Static::Int(number), _) => to.serialize_i128(number),
            (Static::LargeInt(number), _) => to.serialize_u128(number),
            (Static::F32(number), _) => WriteFloat(number).serialize(to),
            (Static::F64(number), _) => WriteFloat(number).serialize(to),
            (Static::Str(text), _) => to.serialize_str(text),
            (text, _) => to.collect_str(&text),
        }
    }
}

/// A float, or in a text format the string that stands for one which JSON lacks.
pub struct WriteFloat<F>(pub F);

impl<F: Copy + Into<f64> + Serialize> Serialize for WriteFloat<F> {
    #[inline]
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0.into() {
            number if number.is_finite() || !to.is_human_readable() => self.0.serialize(to),
            f64::INFINITY => to.serialize_str("Infinity"),
            f64::NEG_INFINITY => to.serialize_str("-Infinity"),
            _ => to.serialize_str("NaN"),
        }
    }
}
