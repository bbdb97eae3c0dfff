//! Static values.

use extype::ErrorKind;
use extype::reflect::{Draft, Static, StaticType};
use serde::{Serialize, Serializer, de};

use super::expect::{Expect, Hint, describe};
use super::trail::{Trail, mismatch};

/// The strings that stand for the floats which JSON lacks.
pub const NOT_FINITE: [(&str, f64); 3] = [
    ("NaN", f64::NAN),
    ("Infinity", f64::INFINITY),
    ("-Infinity", f64::NEG_INFINITY),
];

/// A scalar as a static of type `ty`.
fn convert(found: Static<'_>, ty: StaticType) -> extype::Result<Static<'_>> {
    match (found, ty) {
        (Static::Unit, StaticType::Unit) => Ok(found),
        (Static::Unit, StaticType::Opaque) => Ok(Static::Opaque { is_default: true }),
        (Static::Unit, _) | (_, StaticType::Unit | StaticType::Opaque) => {
            Err(mismatch(ErrorKind::Static, expected(ty), describe(found)))
        }
        _ => found.convert(ty),
    }
}

fn expected(ty: StaticType) -> String {
    match ty {
        StaticType::Unit => "null".into(),
        StaticType::Opaque => "null for an opaque field".into(),
        _ => format!("a value of {}", ty.name()),
    }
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
        _ => match ty.integer_range() {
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
