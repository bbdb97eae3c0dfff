//! A tensor as PyTorch has it: an offset and strides into a storage.

use std::ops::Range;

use extype::reflect::Content;
use extype::{DType, Result};

use super::super::arrays::{element_count, malformed, spec_of};

/// With strides of 0, a few bytes can stand for any number. Such a tensor may take this many bytes,
/// or [`GREATEST_EXPANSION`] times its storage's.
const FREE_EXPANSION: u128 = 256 << 20;
pub(super) const GREATEST_EXPANSION: u128 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ElementType {
    Plain(DType),
    /// A byte of floats, under their name in safetensors and their width in bits.
    Packed(&'static str, u8),
}

impl ElementType {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("torch.")? {
            "float4_e2m1fn_x2" => Self::Packed("F4", 4),
            "float8_e8m0fnu" => Self::Packed("F8_E8M0", 8),
            "float8_e4m3fnuz" => Self::Packed("F8_E4M3FNUZ", 8),
            "float8_e5m2fnuz" => Self::Packed("F8_E5M2FNUZ", 8),
            other => Self::Plain(other.parse().ok().filter(|dtype| *dtype != DType::String)?),
        })
    }
}

/// The offset and the strides count elements.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StorageView {
    pub(super) element: ElementType,
    pub(super) offset: usize,
    pub(super) dims: Vec<usize>,
    pub(super) strides: Vec<usize>,
    /// In bytes, as the pickle states it.
    pub(super) storage_size: u64,
}

impl StorageView {
    /// What is read.
    pub(super) fn dtype(&self) -> DType {
        if let ElementType::Plain(dtype) = self.element {
            dtype
        } else {
            DType::U8
        }
    }

    pub(super) fn width(&self) -> usize {
        self.dtype().size_in_bytes().unwrap_or(1)
    }

    /// In bytes.
    pub(super) fn size(&self) -> Result<u128> {
        Ok(element_count(&self.dims)? as u128 * self.width() as u128)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    /// Whether the elements lie row-major with no gaps. The stride of an axis of size 1 means
    /// nothing.
    pub(super) fn is_contiguous(&self) -> bool {
        if self.is_empty() {
            return true;
        }
        let mut inner_elements = 1;
        for (&size, &stride) in self.dims.iter().zip(&self.strides).rev() {
            if size != 1 && stride != inner_elements {
                return false;
            }
            inner_elements *= size;
        }
        true
    }

    /// The elements of the storage from the view's first to its last. It saturates where it
    /// overflows.
    pub(super) fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let reaches = self
            .dims
            .iter()
            .zip(&self.strides)
            .map(|(size, stride)| (size - 1).saturating_mul(*stride));
        self.offset
            ..reaches
                .fold(self.offset, usize::saturating_add)
                .saturating_add(1)
    }

    /// Holds the view to its storage, and says what a checkpoint lists for it.
    pub(super) fn check(&mut self) -> Result<Content> {
        let size = self.size()?;
        let needed = self.span().end as u128 * self.width() as u128;
        let Self {
            offset,
            dims,
            strides,
            storage_size,
            ..
        } = &*self;
        if needed > u128::from(*storage_size) {
            return Err(malformed(format_args!(
                "expected a view inside its storage of {storage_size} bytes, found the offset {offset}, \
                 the sizes {dims:?} and the strides {strides:?}"
            )));
        }
        if size > FREE_EXPANSION.max(GREATEST_EXPANSION * u128::from(*storage_size)) {
            let what = format!(
                "a tensor of {size} bytes that is expanded from {storage_size}; save its `.contiguous()`"
            );
            return Ok(Content::Unreadable(what));
        }
        let ElementType::Packed(dtype, bits) = self.element else {
            return spec_of(self.dtype(), dims).map(Content::Tensor);
        };
        // The floats of one byte need an axis.
        if bits < 8 && dims.is_empty() {
            self.dims.push(1);
            self.strides.push(1);
        }
        let mut dims = self.dims.clone();
        if let Some(last) = dims.last_mut() {
            *last *= usize::from(8 / bits);
        }
        Ok(Content::Packed { dtype, bits, dims })
    }
}
