//! Reading any float that fits an `f32` as one, so that a loop over them uses vector instructions.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::DynTensor;
use crate::base::dtype::{DType, F8E4M3, F8E5M2};

/// As many as stay in the processor's first cache.
pub(crate) const REALS_AT_ONCE: usize = 512;

/// Unlike `bf16::to_f32`, it has no branch.
#[inline]
pub(super) fn widen_bf16(narrow: bf16) -> f32 {
    f32::from_bits(u32::from(narrow.to_bits()) << 16)
}

impl DynTensor {
    /// The next few elements from `start` on, if they are such floats. `room` holds those that are converted.
    #[inline]
    pub(crate) fn read_f32<'a>(
        &'a self,
        start: usize,
        room: &'a mut Vec<f32>,
    ) -> Option<&'a [f32]> {
        let part = start..self.len().min(start + REALS_AT_ONCE);
        room.clear();
        match self.dtype() {
            DType::F32 => return Some(&self.elements()?[part]),
            DType::BF16 => room.extend(self.elements()?[part].iter().copied().map(widen_bf16)),
            DType::F8E4M3 => {
                room.extend(self.elements()?[part].iter().copied().map(F8E4M3::to_f32))
            }
            DType::F8E5M2 => {
                room.extend(self.elements()?[part].iter().copied().map(F8E5M2::to_f32))
            }
            _ => {
                let halves = &self.elements::<f16>()?[part];
                room.resize(halves.len(), 0.0);
                halves.convert_to_f32_slice(room);
            }
        }
        Some(room)
    }
}
