//! The one set of rules by which text, or a static of one type, becomes a static of another.

use std::fmt::Display;

use super::types::StaticType;
use super::value::Static;
use crate::base::error::{Error, Result};
use crate::base::key::{Integer, KeyRef};

impl<'a> Static<'a> {
    /// A value of the type `ty`, from its text.
    ///
    /// ```
    /// use extype::reflect::{Static, StaticType};
    ///
    /// assert_eq!(Static::parse("0.1", StaticType::F32)?, Static::F32(0.1));
    /// assert!(Static::parse("256", StaticType::U8).is_err());
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is no value of that type, or a number that [`convert`](Self::convert) refuses.
    /// Of an opaque field, only the `default` has a text.
    pub fn parse(text: &'a str, ty: StaticType) -> Result<Self> {
        let parsed = match ty {
            StaticType::Unit => (text == "()").then_some(Self::Unit),
            StaticType::Opaque => (text == "default").then_some(Self::Opaque { is_default: true }),
            StaticType::Bool => text.parse().ok().map(Self::Bool),
            StaticType::String | StaticType::Char | StaticType::DType => {
                return Self::Str(text).convert(ty);
            }
            _ => match text.parse() {
                // As an integer, a zero would lose its sign.
                Ok(integer) if !text.starts_with("-0") || ty.holds(integer) => {
                    let integer = Self::of_key(KeyRef::Int(integer));
                    integer.convert(ty).ok()
                }
                _ => parse_float(text, ty),
            },
        };
        parsed.ok_or_else(|| Self::Str(text).is_no(ty))
    }

    /// The same value as one of the type `ty`. It is for formats that do not store Rust's types,
    /// such as JSON or a Python number.
    ///
    /// | from | to | if |
    /// |---|---|---|
    /// | an integer | an integer | it is in range |
    /// | an integer | a float | the float equals it, or prints as it |
    /// | a float | an integer | it is whole, and below 2<sup>53</sup> (2<sup>24</sup> for an `f32`), from where it may have been rounded |
    /// | a float | the nearest float | that does not make it infinite or zero |
    /// | a string | a float | it is `NaN`, `Infinity` or `-Infinity`, which JSON has no number for |
    /// | a string | a `char` or a `DType` | it spells one |
    ///
    /// A bool is never a number, nor the reverse.
    ///
    /// ```
    /// use extype::reflect::{Static, StaticType};
    ///
    /// assert_eq!(Static::Int(3).convert(StaticType::F32)?, Static::F32(3.0));
    /// assert!(Static::Int(16_777_217).convert(StaticType::F32).is_err());
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// In any other case, unless the value has that type already.
    #[inline]
    pub fn convert(self, ty: StaticType) -> Result<Self> {
        let converted = match (self, ty) {
            (Self::Unit, StaticType::Unit)
            | (Self::Bool(_), StaticType::Bool)
            | (Self::Char(_), StaticType::Char)
            | (Self::Str(_), StaticType::String)
            | (Self::DType(_), StaticType::DType)
            | (Self::Opaque { .. }, StaticType::Opaque) => Some(self),
            (Self::Str(text), StaticType::Char) => text.parse().ok().map(Self::Char),
            (Self::Str(text), StaticType::DType) => Some(Self::DType(text.parse()?)),
            (_, StaticType::F32) => self.to_f32().map(Self::F32),
            (_, StaticType::F64) => self.to_f64().map(Self::F64),
            _ => {
                let integer = self.to_integer().filter(|&integer| ty.holds(integer));
                integer.map(|integer| Self::of_key(KeyRef::Int(integer)))
            }
        };
        converted.ok_or_else(|| self.is_no(ty))
    }

    #[inline(always)]
    fn to_integer(self) -> Option<Integer> {
        match self {
            Self::Int(number) => Some(Integer::signed(number)),
            Self::LargeInt(number) => Some(Integer::unsigned(number)),
            Self::F32(number) => whole(number.into(), f32::MANTISSA_DIGITS),
            Self::F64(number) => whole(number, f64::MANTISSA_DIGITS),
            _ => None,
        }
    }

    #[inline(always)]
    fn to_f64(self) -> Option<f64> {
        match self {
            Self::F64(number) => Some(number),
            Self::F32(number) => Some(number.into()),
            Self::Int(number) if has_at_most(f64::MANTISSA_DIGITS, number) => {
                Some(number as i64 as f64)
            }
            Self::Int(number) => unchanged(number, number as f64),
            Self::LargeInt(number) => unchanged(number, number as f64),
            Self::Str("NaN") => Some(f64::NAN),
            Self::Str("Infinity") => Some(f64::INFINITY),
            Self::Str("-Infinity") => Some(f64::NEG_INFINITY),
            _ => None,
        }
    }

    #[inline(always)]
    fn to_f32(self) -> Option<f32> {
        match self {
            Self::F32(number) => Some(number),
            Self::Int(number) if has_at_most(f32::MANTISSA_DIGITS, number) => {
                Some(number as i32 as f32)
            }
            Self::Int(number) => unchanged(number, number as f32),
            Self::LargeInt(number) => unchanged(number, number as f32),
            _ => narrowed(self.to_f64()?),
        }
    }

    #[cold]
    fn is_no(self, ty: StaticType) -> Error {
        match self {
            Self::Str(text) => ty.refusal(format_args!("{text:?}")),
            _ => ty.refusal(self),
        }
    }
}

macro_rules! numbers {
    ($($variant:ident $number:ty),* => |$value:ident| $convert:expr) => {$(
        /// By the rules of [`Static::convert`].
        impl TryFrom<Static<'_>> for $number {
            type Error = Error;

            #[inline(always)]
            fn try_from($value: Static<'_>) -> Result<Self> {
                $convert.ok_or_else(|| $value.is_no(StaticType::$variant))
            }
        }
    )*};
}
numbers!(F32 f32 => |value| value.to_f32());
numbers!(F64 f64 => |value| value.to_f64());
numbers! {
    I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, Isize isize,
    U8 u8, U16 u16, U32 u32, U64 u64, U128 u128, Usize usize
    => |value| value.to_integer().and_then(Integer::to)
}

#[inline(always)]
fn has_at_most(bits: u32, number: i128) -> bool {
    number.unsigned_abs() < 1 << bits
}

/// The integer that a float with this many bits of mantissa is, if it cannot stand for another.
#[inline]
fn whole(number: f64, bits: u32) -> Option<Integer> {
    let integer = number as i64;
    let is_exact = integer as f64 == number && has_at_most(bits, integer.into());
    is_exact.then(|| Integer::signed(integer.into()))
}

/// The float, if it equals the integer or prints as it. JavaScript writes the float `1e12` as
/// `1000000000000`, which no `f32` equals.
#[cold]
fn unchanged<F: Display>(integer: impl Display, float: F) -> Option<F> {
    let digits = integer.to_string();
    (format!("{float:.0}") == digits || float.to_string() == digits).then_some(float)
}

/// The nearest `f32`, unless that makes the number infinite or zero.
#[inline(always)]
fn narrowed(wide: f64) -> Option<f32> {
    let spare_bits = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let could_be_a_tie = wide.to_bits().trailing_zeros() >= spare_bits - 1;
    let mut narrow = wide as f32;
    if could_be_a_tie && f64::from(narrow) != wide {
        narrow = break_tie(wide);
    }
    let fits = narrow.is_finite() == wide.is_finite() && (narrow == 0.0) == (wide == 0.0);
    fits.then_some(narrow)
}

/// Text such as `7.038531e-26` rounds to an `f64` that lies halfway between two `f32`s, and rounding
/// again would pick the wrong one. The shortest text of the `f64` is the original, so round that.
#[cold]
fn break_tie(wide: f64) -> f32 {
    format!("{wide:e}").parse().unwrap_or(wide as f32)
}

fn parse_float(text: &str, ty: StaticType) -> Option<Static<'static>> {
    let parsed = match ty {
        StaticType::F32 => Static::F32(text.parse().ok()?),
        StaticType::F64 => Static::F64(text.parse().ok()?),
        _ => return None,
    };
    // Rust's parser turns a number out of range into infinity or zero. Their own texts have no
    // digit above 0 before the exponent.
    let mantissa = text.split(['e', 'E']).next()?;
    let names_a_size = mantissa.contains(|digit| matches!(digit, '1'..='9'));
    let number = parsed.to_f64()?;
    (!names_a_size || (number.is_finite() && number != 0.0)).then_some(parsed)
}
