//! Sparse tensors to and from dense ones.

use super::Sparse;
use crate::base::dtype::{Element, with_element};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::list;
use crate::composite::DenseTensor;
use crate::composite::values::filler;
use crate::tensor::{DynTensor, Tensor, reserve};

fn nonzero_positions<T: Element>(elements: &[T]) -> Result<Vec<usize>> {
    let zero = T::default();
    let found = (0..elements.len()).filter(|&position| elements[position] != zero);
    let mut positions = reserve(found.clone().count())?;
    positions.extend(found);
    Ok(positions)
}

impl<V: DenseTensor> Sparse<V> {
    /// The elements that are not zero, `false` or `""`, in row-major order.
    ///
    /// # Errors
    ///
    /// If the memory cannot be had.
    pub fn from_dense(dense: &V) -> Result<Self> {
        let dense = dense.erased();
        let rank = dense.dims().len();
        let positions =
            with_element!(dense.dtype(), T => nonzero_positions(dense.as_slice::<T>()?))?;
        let mut indices = reserve(positions.len().saturating_mul(rank))?;
        for &position in &positions {
            let start = indices.len();
            let mut rest = position;
            for &size in dense.dims().iter().rev() {
                indices.push((rest % size) as i64);
                rest /= size;
            }
            indices[start..].reverse();
        }
        let indices = Tensor::from_vec(indices, [positions.len(), rank])?;
        let values = dense.reshape([dense.len()])?.gather(&positions)?;
        Ok(Self::trusted(
            indices,
            V::restore(values),
            dense.dim_vec().clone(),
        ))
    }

    /// The dense tensor, with zero, `false` or `""` where there is no entry.
    ///
    /// # Errors
    ///
    /// If entries repeat or are out of order (see [`reorder`](Self::reorder)), or the dense shape
    /// overflows or its memory cannot be had.
    pub fn to_dense(&self) -> Result<V> {
        self.filled_with(&filler(&self.values, None)?)
    }

    /// [`to_dense`](Self::to_dense) with `fill` where there is no entry.
    ///
    /// # Errors
    ///
    /// As `to_dense`, and if a dynamic `fill` is not a scalar of the values' dtype.
    pub fn to_dense_with(&self, fill: V::Scalar) -> Result<V> {
        self.filled_with(&filler(&self.values, Some(fill))?)
    }

    fn filled_with(&self, fill: &DynTensor) -> Result<V> {
        with_element!(self.dtype(), T => self.scattered::<T>(fill)).map(V::restore)
    }

    fn scattered<T: Element>(&self, fill: &DynTensor) -> Result<DynTensor> {
        let mut elements =
            Tensor::full(self.dense_shape(), fill.as_slice::<T>()?[0].clone())?.into_vec();
        let (dims, mut coordinates, mut next) = (self.dense_shape(), self.indices.as_slice(), 0);
        for (entry, value) in self.values.erased().as_slice::<T>()?.iter().enumerate() {
            let at;
            (at, coordinates) = coordinates.split_at(dims.len());
            let position = at
                .iter()
                .zip(dims)
                .fold(0, |position, (&at, size)| position * size + at as usize);
            if position < next {
                return Err(self.out_of_order(entry));
            }
            elements[position].clone_from(value);
            next = position + 1;
        }
        Tensor::from_vec(elements, dims).map(DynTensor::from)
    }

    #[cold]
    fn out_of_order(&self, entry: usize) -> Error {
        let [before, found] = [entry - 1, entry].map(|entry| list(self.at(entry)));
        let message = if self.at(entry - 1) == self.at(entry) {
            format!("expected distinct coordinates, found [{found}] again at entry {entry}")
        } else {
            format!(
                "expected coordinates in row-major order, found [{found}] after [{before}] at entry {entry}; \
                 call `reorder` first"
            )
        };
        Error::new(ErrorKind::Invalid, message)
    }
}
