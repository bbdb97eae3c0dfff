//! Floats that files hold and that have no [`DType`]: their bytes, and the values of the two in wide use.

use super::{DynTensor, element_count, reserve};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};

/// The magnitudes of a 4-bit float with two exponent bits. The fourth bit is the sign.
const E2M1: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

/// The dims of the bytes that hold elements of `bits` bits each: by row if a row fills whole bytes.
pub(crate) fn dims_of_bytes(bits: u8, dims: &[usize]) -> Vec<usize> {
    let bytes = |count: usize| (count as u128 * u128::from(bits)).div_ceil(8) as usize;
    match dims {
        _ if bits == 8 => dims.to_vec(),
        [outer @ .., last] if (last % 8 * usize::from(bits)) % 8 == 0 => {
            [outer, &[bytes(*last)]].concat()
        }
        _ => vec![bytes(
            dims.iter()
                .fold(1, |count, &size| count.saturating_mul(size)),
        )],
    }
}

/// A packed dtype whose values are known.
#[derive(Clone, Copy)]
pub(crate) enum PackedFloat {
    /// Two to a byte, the first in the low bits.
    E2M1,
    /// A power of two, or NaN.
    E8M0,
}

impl PackedFloat {
    /// By its name in safetensors.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "F4" => Some(Self::E2M1),
            "F8_E8M0" => Some(Self::E8M0),
            _ => None,
        }
    }

    /// The values of `bytes`, as a tensor of `dims` in the float type `dtype`.
    pub(crate) fn decode(
        self,
        bytes: &DynTensor,
        dims: &[usize],
        dtype: DType,
    ) -> Result<DynTensor> {
        let bytes: &[u8] = bytes.as_slice()?;
        let count = element_count(dims)?;
        let per_byte = if matches!(self, Self::E2M1) { 2 } else { 1 };
        if count.div_ceil(per_byte) != bytes.len() {
            bail!(
                Shape,
                "expected {} bytes, found {}",
                count.div_ceil(per_byte),
                bytes.len()
            );
        }
        let mut values = reserve::<f32>(count)?;
        match self {
            Self::E2M1 => {
                let nibbles = bytes.iter().flat_map(|byte| [byte & 0xf, byte >> 4]);
                values.extend(nibbles.take(count).map(e2m1));
            }
            Self::E8M0 => values.extend(bytes.iter().copied().map(e8m0)),
        }
        DynTensor::flat(values).with_dims(dims)?.cast(dtype)
    }
}

fn e2m1(bits: u8) -> f32 {
    let magnitude = E2M1[usize::from(bits & 7)];
    if bits & 8 == 0 { magnitude } else { -magnitude }
}

/// The bits are those of an `f32`'s exponent, but for the two ends.
fn e8m0(bits: u8) -> f32 {
    match bits {
        0 => f32::MIN_POSITIVE / 2.0,
        0xff => f32::NAN,
        _ => f32::from_bits(u32::from(bits) << 23),
    }
}
