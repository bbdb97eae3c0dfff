//! Another library's elements, read where they lie.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::{DimVec, DynTensor, check_count};
use crate::base::dtype::Element;
use crate::base::error::Result;

/// A [`DynTensor`] over borrowed elements, which [`Leaf::lend`](crate::Leaf::lend) gives.
///
/// A clone or a part of that tensor is a copy, so nothing outlives the loan.
pub struct Lent<'a> {
    tensor: DynTensor,
    _guard: Option<Box<dyn Guard + 'a>>,
    elements: PhantomData<&'a ()>,
}

trait Guard {}
impl<T> Guard for T {}

impl<'a> Lent<'a> {
    /// Borrows elements that are in row-major order.
    ///
    /// # Errors
    ///
    /// If the dims overflow or hold another number of elements.
    #[inline]
    pub fn new<T: Element>(elements: &'a [T], dims: &[usize]) -> Result<Self> {
        check_count(dims, elements.len())?;
        // SAFETY: the count is right, and the tensor never leaves a value that has the elements' lifetime.
        let tensor = unsafe { DynTensor::borrowing(elements, DimVec::new(dims)) };
        Ok(tensor.into())
    }

    /// Holds a lock for as long as the elements that `lend` finds behind it are lent.
    ///
    /// # Safety
    ///
    /// Moving the guard does not move those elements.
    #[cfg(feature = "candle")]
    #[inline]
    pub(crate) unsafe fn behind<G: 'a>(
        guard: G,
        lend: impl FnOnce(&G) -> Option<Lent<'_>>,
    ) -> Option<Self> {
        let tensor = lend(&guard)?.tensor;
        Some(Self {
            tensor,
            _guard: Some(Box::new(guard)),
            elements: PhantomData,
        })
    }
}

/// Lends a tensor that is ours already.
impl From<DynTensor> for Lent<'_> {
    #[inline]
    fn from(tensor: DynTensor) -> Self {
        Self {
            tensor,
            _guard: None,
            elements: PhantomData,
        }
    }
}

impl Deref for Lent<'_> {
    type Target = DynTensor;

    #[inline]
    fn deref(&self) -> &DynTensor {
        &self.tensor
    }
}

impl fmt::Debug for Lent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tensor.fmt(f)
    }
}
