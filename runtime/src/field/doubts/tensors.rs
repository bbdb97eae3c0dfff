//! Attributes that no tensor of a field's type could meet.

use half::{bf16, f16};

use super::reach::Reach;
use super::refuse::refuse;
use crate::base::dtype::DType;
use crate::spec::DTypeRule;

/// The value of a `pad` attribute.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum PadConstant {
    Int(i128),
    Float(f64),
    Bool,
    Text,
}

/// Reads a `pad` of any type in a constant, where no trait's method can be called.
#[doc(hidden)]
pub struct PadProbe<'a, T>(pub &'a T);

macro_rules! pad_constants {
    ($($($ty:ty),* => |$value:pat_param| $constant:expr;)*) => {$($(
        impl PadProbe<'_, $ty> {
            pub const fn read(&self) -> PadConstant {
                let $value = self.0;
                $constant
            }
        }
    )*)*};
}
pad_constants! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize => |value| PadConstant::Int(*value as _);
    f32, f64 => |value| PadConstant::Float(*value as _);
    f16, bf16 => |value| PadConstant::Float(value.to_f64_const());
    bool => |_| PadConstant::Bool;
    &str, String => |_| PadConstant::Text;
}

impl Reach {
    /// The tensor in any containers. An attribute of tensors reaches only one type.
    const fn tensor(self) -> (Option<usize>, Option<DType>) {
        match self {
            Self::Tensor { rank, dtype } => (rank, dtype),
            Self::Within([only]) => only.tensor(),
            _ => (None, None),
        }
    }

    /// Whether a pattern with this many axes, and perhaps a `..`, can fit.
    pub const fn allows_axes(self, axes: usize, has_rest: bool) -> bool {
        match self.tensor() {
            (Some(rank), _) => rank == axes || (has_rest && rank > axes),
            (None, _) => true,
        }
    }

    /// Fails if the dtype, which the type or the `dtype` attribute gives, cannot hold the `pad`.
    #[track_caller]
    pub const fn refuse_pad(self, declared: Option<DTypeRule>, pad: PadConstant) {
        let (fits, name) = match (self.tensor(), declared) {
            ((_, Some(dtype)), _) | (_, Some(DTypeRule::Exactly(dtype))) => {
                (pad.may_fit(dtype), dtype.name())
            }
            (_, Some(DTypeRule::Float)) => (pad.may_fit(DType::F64), "float"),
            (_, Some(DTypeRule::Int)) => {
                (pad.may_fit(DType::I64) || pad.may_fit(DType::U64), "int")
            }
            _ => return,
        };
        if !fits {
            refuse(&[
                "no element of the dtype `",
                name,
                "` has this value; pad with one that does, or change the dtype",
            ]);
        }
    }
}

impl PadConstant {
    /// False is certain. Padding itself decides a float that is within a rounding of the largest.
    const fn may_fit(self, dtype: DType) -> bool {
        let (number, whole) = match self {
            Self::Text => return matches!(dtype, DType::String),
            Self::Bool => return matches!(dtype, DType::Bool),
            Self::Int(number) => (number as f64, Some(number)),
            Self::Float(number) => (
                number,
                if number as i128 as f64 == number {
                    Some(number as i128)
                } else {
                    None
                },
            ),
        };
        let bits = 8 * dtype.stride();
        let (least, beyond) = match dtype {
            DType::String => return false,
            DType::F64 | DType::C128 => return true,
            DType::F32 | DType::BF16 | DType::C64 => {
                return is_below(number, 2.0 * f32::MAX as f64);
            }
            DType::F16 | DType::F8E5M2 => return is_below(number, 65_536.0),
            DType::F8E4M3 => return is_below(number, 512.0),
            DType::Bool => (0, 2),
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => (0, 1 << bits),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => {
                (-(1 << (bits - 1)), 1 << (bits - 1))
            }
        };
        matches!(whole, Some(whole) if least <= whole && whole < beyond)
    }
}

const fn is_below(number: f64, bound: f64) -> bool {
    !number.is_finite() || number.abs() < bound
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::scalar::{Integer, StaticRef};
    use crate::tensor::DynTensor;

    #[test]
    fn the_compiler_and_padding_agree_on_what_fits() {
        let integers = [
            -129,
            -128,
            -1,
            0,
            1,
            2,
            255,
            256,
            70_000,
            1 << 31,
            1 << 63,
            1 << 64,
        ];
        let floats = [0.5, -1.0, 3.0, 1000.0, -1e9, 1e39, f64::INFINITY, f64::NAN];
        let mut pads = vec![
            (PadConstant::Bool, StaticRef::Bool(true)),
            (PadConstant::Text, StaticRef::Str("x")),
        ];
        pads.extend(integers.map(|value| {
            (
                PadConstant::Int(value),
                StaticRef::Int(Integer::signed(value)),
            )
        }));
        pads.extend(floats.map(|value| (PadConstant::Float(value), StaticRef::F64(value))));
        for &dtype in DType::ALL.iter() {
            for (constant, value) in &pads {
                let fits = DynTensor::padding(dtype, Some(*value)).is_ok();
                assert_eq!(constant.may_fit(dtype), fits, "{value} as {dtype}");
            }
        }
    }
}
