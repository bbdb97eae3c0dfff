use std::fmt::Debug;

use half::{bf16, f16};
use num_complex::Complex;

use super::{DType, F8E4M3, F8E5M2};

/// A Rust type that a [`Tensor`](crate::Tensor) can hold: one for each [`DType`].
///
/// The trait is sealed. `Default` gives zero, `false` or `""`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor element type",
    label = "a tensor cannot hold this",
    note = "use bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>, F8E4M3, F8E5M2 or String",
    note = "for `usize` or `isize`, use `i64`, as their width differs between machines",
    note = "for a `Vec` of rows, use `Tensor::from_rows` or `RaggedTensor::from_rows`"
)]
pub trait Element:
    ElementNumber + Clone + Debug + Default + PartialEq + Send + Sync + 'static
{
    /// The dtype of this type.
    const DTYPE: DType;
}

/// An element of any numeric dtype, without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(Complex<f64>),
}

impl Number {
    pub(crate) fn real(value: f64) -> Self {
        Self::Float(Complex::new(value, 0.0))
    }

    pub(crate) fn to_complex(self) -> Complex<f64> {
        match self {
            // The processor converts 64 bits itself, and needs a call for more.
            Self::Int(value) => Complex::new(
                i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64),
                0.0,
            ),
            Self::Float(value) => value,
        }
    }

    #[inline]
    pub(crate) fn is_finite(self) -> bool {
        match self {
            Self::Int(_) => true,
            Self::Float(value) => value.is_finite(),
        }
    }

    /// The real part, for a float narrower than `f64`. Rounding twice can miss the nearest value, unless the
    /// first step marks an inexact result by making it odd.
    fn to_odd_f64(self) -> f64 {
        let Self::Int(value) = self else {
            return self.to_complex().re;
        };
        let magnitude = value.unsigned_abs();
        let dropped = (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
        let is_inexact = magnitude.trailing_zeros() < dropped;
        let odd = (magnitude >> dropped | u128::from(is_inexact)) << dropped;
        (odd as f64).copysign(value as f64)
    }

    /// The same for a float narrower than `f32`.
    fn to_odd_f32(self) -> f32 {
        let wide = self.to_odd_f64();
        let narrow = wide as f32;
        if f64::from(narrow) == wide || !narrow.is_finite() {
            return narrow;
        }
        let towards_zero = narrow.to_bits() - u32::from(f64::from(narrow.abs()) > wide.abs());
        f32::from_bits(towards_zero | 1)
    }

    fn to_integer(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => {
                (value.im == 0.0 && value.re.fract() == 0.0).then_some(value.re as i128)
            }
        }
    }
}

pub trait ElementNumber: Sized {
    /// `None` for strings.
    fn __to_number(&self) -> Option<Number>;
    /// Floats round to the nearest; integers must hold the number exactly.
    fn __from_number(number: Number) -> Option<Self>;
}

macro_rules! elements {
    ($($dtype:ident $ty:ty),*; |$element:ident| $to:expr; |$number:ident| $from:expr) => {$(
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }

        impl ElementNumber for $ty {
            #[inline]
            fn __to_number(&self) -> Option<Number> {
                let $element = self;
                $to
            }

            #[inline]
            fn __from_number($number: Number) -> Option<Self> {
                $from
            }
        }
    )*};
}
elements! {
    I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64;
    |x| Some(Number::Int((*x).into()));
    |number| number.to_integer()?.try_into().ok()
}
elements! {
    Bool bool;
    |x| Some(Number::Int((*x).into()));
    |number| number.to_integer().filter(|value| matches!(value, 0 | 1)).map(|value| value == 1)
}
elements! {
    F16 f16, BF16 bf16, F8E4M3 F8E4M3, F8E5M2 F8E5M2;
    |x| Some(Number::real(x.to_f64()));
    |number| Some(Self::from_f32(number.to_odd_f32()))
}
elements! { F32 f32; |x| Some(Number::real((*x).into())); |number| Some(number.to_odd_f64() as f32) }
elements! { F64 f64; |x| Some(Number::real(*x)); |number| Some(number.to_complex().re) }
elements! {
    C64 Complex<f32>;
    |x| Some(Number::Float(Complex::new(x.re.into(), x.im.into())));
    |number| Some(Complex::new(number.to_odd_f64() as f32, number.to_complex().im as f32))
}
elements! { C128 Complex<f64>; |x| Some(Number::Float(*x)); |number| Some(number.to_complex()) }
elements! { String String; |_text| None; |_number| None }

/// Evaluates `$body` with `$T` naming the element type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::base::dtype::with_element!(@arms $dtype, $T, $body,
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 half::f16, BF16 half::bf16, F32 f32, F64 f64,
            C64 num_complex::Complex<f32>, C128 num_complex::Complex<f64>,
            F8E4M3 $crate::F8E4M3, F8E5M2 $crate::F8E5M2, String String)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $ty;
                $body
            })*
        }
    };
}
pub(crate) use with_element;
