//! The dense tensors that a composite is made of.

use std::fmt::Debug;
use std::ops::Range;

use crate::base::dtype::Element;
use crate::base::error::{Result, bail};
use crate::field::Leaf;
use crate::tensor::{DimVec, DynTensor, Output, Tensor, check_fill, show_dims};

/// What holds the values of a [`Ragged`](crate::Ragged) or a [`Sparse`](crate::Sparse): a [`Tensor`] or
/// a [`DynTensor`]. The trait is sealed.
pub trait DenseTensor: Leaf + OwnTensor + Debug + PartialEq + Send + Sync {
    /// One element: a `T` for a `Tensor<T>`, and a scalar tensor for a `DynTensor`.
    type Scalar;

    #[doc(hidden)]
    fn __from_scalar(scalar: Self::Scalar) -> DynTensor;
}

pub trait OwnTensor {
    fn erased(&self) -> &DynTensor;

    /// For a tensor whose elements came from one of this type.
    fn restore(tensor: DynTensor) -> Self;
}

impl<T: Element> DenseTensor for Tensor<T> {
    type Scalar = T;

    fn __from_scalar(scalar: T) -> DynTensor {
        Self::scalar(scalar).into()
    }
}

impl<T: Element> OwnTensor for Tensor<T> {
    fn erased(&self) -> &DynTensor {
        self.as_dyn()
    }

    fn restore(tensor: DynTensor) -> Self {
        Self::wrap(tensor)
    }
}

impl DenseTensor for DynTensor {
    type Scalar = Self;

    fn __from_scalar(scalar: Self) -> Self {
        scalar
    }
}

impl OwnTensor for DynTensor {
    fn erased(&self) -> &Self {
        self
    }

    fn restore(tensor: Self) -> Self {
        tensor
    }
}

/// The element that fills the gaps among `values`: `given`, else zero, `false` or `""`.
pub(super) fn filler<V: DenseTensor>(values: &V, given: Option<V::Scalar>) -> Result<DynTensor> {
    let Some(fill) = given.map(V::__from_scalar) else {
        return DynTensor::zeros(values.dtype(), []);
    };
    check_fill(&fill, values.dtype()).map(|()| fill)
}

/// The numbers of a partition or a shape, which have one axis.
pub(super) fn vector<'a>(name: &str, numbers: &'a Tensor<i64>) -> Result<&'a [i64]> {
    if numbers.dims().len() != 1 {
        bail!(
            Invalid,
            "expected {name} with one axis, found shape {}",
            show_dims(numbers.dims())
        );
    }
    Ok(numbers.as_slice())
}

/// A sum of sizes, if it fits the `i64` of partitions and coordinates.
#[inline]
pub(super) fn checked_total(total: usize, more: usize) -> Result<usize> {
    match total
        .checked_add(more)
        .filter(|&sum| i64::try_from(sum).is_ok())
    {
        Some(sum) => Ok(sum),
        None => {
            bail!(
                Limit,
                "expected a size of at most {}, found {}",
                i64::MAX,
                total as u128 + more as u128
            )
        }
    }
}

/// Fails unless each size fits an `i64`.
pub(super) fn check_sizes(dims: &[usize]) -> Result<()> {
    dims.iter()
        .try_for_each(|&size| checked_total(0, size).map(drop))
}

/// Joins runs of rows, from tensors whose dtype and row shape are those of `like`.
pub(super) fn copy_rows<'a>(
    like: &DynTensor,
    runs: impl Iterator<Item = (&'a DynTensor, Range<usize>)> + Clone,
) -> Result<DynTensor> {
    let total = runs
        .clone()
        .try_fold(0, |total, (_, rows)| checked_total(total, rows.len()))?;
    let row: usize = like.dims()[1..].iter().product();
    let mut output = Output::new(like.dtype(), DimVec::replace(like.dims(), 0, total))?;
    for (from, rows) in runs {
        output.copy(from, rows.start * row..rows.end * row);
    }
    output.finish()
}
