//! The tensors that several items have at one place, where no value holds them.

use std::borrow::Cow;

use crate::base::error::Result;
use crate::tensor::{AllWidths, DimVec, DynTensor, Output, Sides, check_fill, pad_widths};

pub(crate) struct ItemColumn<'a> {
    pub(super) dims: Vec<DimVec>,
    /// For each item, the tensor that has its elements, and the position of the first.
    elements: Vec<(Cow<'a, DynTensor>, usize)>,
}

#[cfg(feature = "arrow")]
impl<'a> ItemColumn<'a> {
    pub(crate) fn with_capacity(items: usize) -> Self {
        Self {
            dims: Vec::with_capacity(items),
            elements: Vec::with_capacity(items),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, dims: DimVec, elements: Cow<'a, DynTensor>, start: usize) {
        self.dims.push(dims);
        self.elements.push((elements, start));
    }

    pub(crate) fn dims(&self, item: usize) -> &[usize] {
        &self.dims[item]
    }
}

impl ItemColumn<'_> {
    /// Writes the items one after the other, each padded to `dims`.
    pub(super) fn write(
        &self,
        mut output: Output,
        (dims, sides): (&[usize], Sides),
        fill: &DynTensor,
    ) -> Result<DynTensor> {
        let mut widths = AllWidths::new();
        for (own, (elements, start)) in self.dims.iter().zip(&self.elements) {
            check_fill(fill, elements.dtype())?;
            pad_widths(own, dims, sides, &mut widths)?;
            output.pad(own, &widths, fill, &mut |output, run| {
                output.copy(elements, start + run.start..start + run.end)
            });
        }
        output.finish()
    }
}
