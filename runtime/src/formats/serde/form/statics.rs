//! Static values, and the rules for numbers that tensors share with them.

use extype::ErrorKind;
use extype::reflect::{Draft, Static, StaticType};
use serde::{Serialize, Serializer, de};

use super::expect::{Expect, Hint, describe};
use super::trail::{Trail, mismatch};

/// Up to here, an `f64` tells each integer from its neighbours.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The strings that stand for the floats which JSON lacks.
pub const NOT_FINITE: [(&str, f64); 3] = [
    ("NaN", f64::NAN),
    ("Infinity", f64::INFINITY),
    ("-Infinity", f64::NEG_INFINITY),
];

#[inline]
pub fn to_integer(found: Static<'_>) -> Option<i128> {
    match found {
        Static::Int(number) => Some(number),
        Static::F64(number) if number.fract() == 0.0 && number.abs() < EXACT_INTEGERS => {
            Some(number as i128)
        }
        _ => None,
    }
}

#[inline]
pub fn to_f64(found: Static<'_>) -> Option<f64> {
    match found {
        Static::F64(number) => Some(number),
        Static::F32(number) => Some(number.into()),
        Static::Int(number) => Some(number as f64),
        Static::Str(text) => NOT_FINITE
            .iter()
            .find(|(name, _)| *name == text)
            .map(|&(_, number)| number),
        _ => None,
    }
}

/// The nearest `f32`, unless a finite number is too large for one.
#[inline]
pub fn to_f32(found: Static<'_>) -> Option<f32> {
    if let Static::Int(number) = found {
        return Some(number as f32);
    }
    let wide = to_f64(found)?;
    let mut narrow = wide as f32;
    if f64::from(narrow) != wide && could_lie_halfway(wide) {
        narrow = reparse(wide);
    }
    (narrow.is_finite() || !wide.is_finite()).then_some(narrow)
}

/// Whether the number has no more digits than one halfway between two `f32`s.
#[inline]
fn could_lie_halfway(wide: f64) -> bool {
    wide.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1
}

/// A format has rounded the text to an `f64`, and rounding again can go the wrong way from a tie, as for
/// `7.038531e-26`. The shortest text of the `f64` is the text that it came from, so round that.
#[cold]
fn reparse(wide: f64) -> f32 {
    format!("{wide:e}").parse().unwrap_or(wide as f32)
}

/// A scalar as a static of type `ty`. Whether an integer is in range is left to the build.
pub fn convert(found: Static<'_>, ty: StaticType) -> extype::Result<Static<'_>> {
    let converted = match (ty, found) {
        (StaticType::Opaque, Static::Unit) => Some(Static::Opaque { is_default: true }),
        (StaticType::Unit, Static::Unit)
        | (StaticType::Bool, Static::Bool(_))
        | (StaticType::String, Static::Str(_))
        | (StaticType::U128, Static::LargeInt(_)) => Some(found),
        (StaticType::Char, Static::Str(text)) => text.parse().ok().map(Static::Char),
        (StaticType::DType, Static::Str(text)) => Some(Static::DType(text.parse()?)),
        (StaticType::F32, _) => to_f32(found).map(Static::F32),
        (StaticType::F64, _) => to_f64(found).map(Static::F64),
        _ if integer_range(ty).is_some() => to_integer(found).map(Static::Int),
        _ => None,
    };
    converted.ok_or_else(|| mismatch(ErrorKind::Static, expected(ty), describe(found)))
}

fn expected(ty: StaticType) -> String {
    match ty {
        StaticType::Unit => "null".into(),
        StaticType::Opaque => "null for an opaque field".into(),
        _ => format!("a value of {}", ty.name()),
    }
}

/// The least and the greatest value of an integer type.
pub fn integer_range(ty: StaticType) -> Option<(i128, u128)> {
    macro_rules! ranges {
        ($($variant:ident $integer:ty),*) => {
            match ty {
                $(StaticType::$variant => Some((<$integer>::MIN as i128, <$integer>::MAX as u128)),)*
                _ => None,
            }
        };
    }
    ranges!(I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, Isize isize, U8 u8, U16 u16, U32 u32, U64 u64, U128 u128, Usize usize)
}

/// How a static of this type is written.
fn hint(ty: StaticType) -> Hint {
    match ty {
        StaticType::Unit | StaticType::Opaque => Hint::Null,
        StaticType::Bool => Hint::Bool,
        StaticType::F32 => Hint::F32,
        StaticType::F64 => Hint::F64,
        StaticType::I128 => Hint::I128,
        StaticType::U128 => Hint::U128,
        _ => match integer_range(ty) {
            Some((0, _)) => Hint::U64,
            Some(_) => Hint::I64,
            None => Hint::Text,
        },
    }
}

pub struct ReadStatic<'a> {
    pub ty: StaticType,
    pub trail: &'a Trail,
}

impl Expect<'_> for ReadStatic<'_> {
    type Output = Draft;

    fn hint(&self) -> Hint {
        hint(self.ty)
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.trail
            .mismatch(ErrorKind::Static, expected(self.ty), found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Draft, E> {
        convert(found, self.ty)
            .and_then(Draft::value)
            .map_err(|error| self.trail.refuse(error))
    }
}

pub struct WriteStatic<'a> {
    pub ty: StaticType,
    pub value: Static<'a>,
    pub trail: &'a Trail,
}

impl Serialize for WriteStatic<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // Each integer has the type `ty`, so no cast here changes it.
        match (self.value, hint(self.ty)) {
            // A unit would take no byte in some formats.
            (Static::Unit | Static::Opaque { is_default: true }, _) => to.serialize_none(),
            (Static::Bool(flag), _) => to.serialize_bool(flag),
            (Static::Char(character), _) => to.collect_str(&character),
            (Static::Int(number), Hint::I64) => to.serialize_i64(number as i64),
            (Static::Int(number), Hint::U64) => to.serialize_u64(number as u64),
            (Static::Int(number), Hint::U128) => to.serialize_u128(number as u128),
            (Static::Int(number), _) => to.serialize_i128(number),
            (Static::LargeInt(number), _) => to.serialize_u128(number),
            (Static::F32(number), _) => write_float(number, to),
            (Static::F64(number), _) => write_float(number, to),
            (Static::Str(text), _) => to.serialize_str(text),
            (Static::DType(dtype), _) => to.serialize_str(dtype.name()),
            _ => {
                let expected =
                    "an opaque field at its `default`, the only value that can be stored";
                Err(self
                    .trail
                    .abandon(mismatch(ErrorKind::Unsupported, expected, "another value")))
            }
        }
    }
}

#[inline]
pub fn write_float<F, S>(number: F, to: S) -> Result<S::Ok, S::Error>
where
    F: Copy + Into<f64> + Serialize,
    S: Serializer,
{
    let wide: f64 = number.into();
    if wide.is_finite() || !to.is_human_readable() {
        return number.serialize(to);
    }
    let [nan, infinite @ ..] = NOT_FINITE;
    let (name, _) = infinite
        .into_iter()
        .find(|&(_, number)| number == wide)
        .unwrap_or(nan);
    to.serialize_str(name)
}
