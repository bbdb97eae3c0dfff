use half::{bf16, f16};

use super::{DynTensor, threads};
use crate::base::dtype::{DType, Element};
use crate::{F8E4M3, F8E5M2};

/// Equal dtype, dims and elements. There is no broadcasting, and NaN differs from NaN.
impl PartialEq for DynTensor {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if !self.is_like(other) {
            return false;
        }
        match self.dtype() {
            DType::F32 | DType::C64 => same_floats::<f32>(self, other),
            DType::F64 | DType::C128 => same_floats::<f64>(self, other),
            DType::F16 => same_floats::<f16>(self, other),
            DType::BF16 => same_floats::<bf16>(self, other),
            DType::F8E4M3 => same_elements::<F8E4M3>(self, other),
            DType::F8E5M2 => same_elements::<F8E5M2>(self, other),
            DType::String => same_elements::<String>(self, other),
            _ => self.as_bytes() == other.as_bytes(),
        }
    }
}

impl DynTensor {
    /// Whether the two have the same dtype and dims.
    #[inline(always)]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.dtype() == other.dtype() && self.dim_vec() == other.dim_vec()
    }

    /// Whether the two have the same dtype, dims and bits, so that a NaN matches its copy.
    pub(crate) fn is_identical_to(&self, other: &Self) -> bool {
        match (self.as_bytes(), other.as_bytes()) {
            (Some(a), Some(b)) => self.is_like(other) && (std::ptr::eq(a, b) || a == b),
            _ => self == other,
        }
    }
}

fn same_elements<T: Element>(a: &DynTensor, b: &DynTensor) -> bool {
    a.elements::<T>() == b.elements::<T>()
}

#[inline]
fn same_floats<T: bytemuck::Pod + PartialEq + Sync>(a: &DynTensor, b: &DynTensor) -> bool {
    let a: &[T] = bytemuck::cast_slice(a.as_bytes().unwrap_or_default());
    let b: &[T] = bytemuck::cast_slice(b.as_bytes().unwrap_or_default());
    if size_of_val(a) < threads::PARALLEL_FROM {
        same_slices(a, b)
    } else {
        same_large_slices(a, b)
    }
}

#[inline(never)]
fn same_large_slices<T: PartialEq + Sync>(a: &[T], b: &[T]) -> bool {
    let bytes = size_of_val(a);
    let piece = threads::piece_size(bytes) / size_of::<T>();
    let compare = |(a, b)| if same_slices(a, b) { Ok(()) } else { Err(()) };
    // Tensors that differ mostly do so at once, and then no thread is woken.
    a[0] == b[0] && threads::try_each(bytes, a.chunks(piece).zip(b.chunks(piece)), compare).is_ok()
}

/// Slice `==` stops at each element, which keeps it from vectorising; this stops once a chunk.
#[inline]
fn same_slices<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    const CHUNK: usize = 256;
    let all_same = |a: &[T], b: &[T]| a.iter().zip(b).fold(true, |same, (a, b)| same & (a == b));
    let (our_chunks, our_rest) = a.as_chunks::<CHUNK>();
    let (their_chunks, their_rest) = b.as_chunks::<CHUNK>();
    our_chunks
        .iter()
        .zip(their_chunks)
        .all(|(a, b)| all_same(a, b))
        && all_same(our_rest, their_rest)
}
