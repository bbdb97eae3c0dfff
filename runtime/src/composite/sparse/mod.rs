//! Tensors that list only some of their elements.

mod batching;
mod dense;

use super::DenseTensor;
use super::values::{check_sizes, vector};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::text::list;
use crate::field::from_host;
use crate::tensor::{DimVec, DynTensor, Tensor, check_rank, show_dims};

/// A [`Sparse`] tensor of `T`.
pub type SparseTensor<T> = Sparse<Tensor<T>>;

/// A [`Sparse`] tensor whose dtype is known at run time.
pub type DynSparseTensor = Sparse<DynTensor>;

/// A tensor as a list of coordinates and values. Name it as [`SparseTensor<T>`] or [`DynSparseTensor`].
///
/// The entries keep the order they were given in, and `==` compares them in that order.
///
/// ```
/// use extype::{SparseTensor, Tensor};
///
/// let counts = SparseTensor::new([[1, 2], [0, 0]], Tensor::from([5, 7]), [2, 3])?;
/// assert!(counts.to_dense().is_err());
/// assert_eq!(counts.reorder()?.to_dense()?, Tensor::from([[7, 0, 0], [0, 0, 5]]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Rows and batches
///
/// A row of a sorted tensor is found by bisection and shares its values. That of an unsorted one takes a
/// scan, so call `reorder` before taking many.
///
/// It is stacked on axis 0 only, and the ranks must agree. `concat` needs the other axes to agree, and
/// `concat_along` an inner axis gives its entries in row-major order.
///
/// # Limits
///
/// Each size of the dense shape is at most `i64::MAX`. Their product may be larger, and `to_dense` is
/// then an error. The values are our own tensors, never another crate's.
#[derive(Clone, PartialEq)]
// As with `Tensor`, the bound is on the impls alone, so that a wrong element gives one error.
pub struct Sparse<V> {
    // Invariant: `indices` is `[n, rank]` and within `dense_shape`, whose sizes fit `i64`; `values` is `[n]`.
    indices: Tensor<i64>,
    values: V,
    dense_shape: DimVec,
    /// Whether first coordinates never fall, so that a row is found by bisection.
    by_row: bool,
}

impl<V: DenseTensor> Sparse<V> {
    /// Element `indices[i]` is `values[i]`. The coordinates may be in any order.
    ///
    /// # Errors
    ///
    /// Unless `indices` is `[n, rank]`, `values` is `[n]`, and each coordinate is within `dense_shape`.
    pub fn new(
        indices: impl Into<Tensor<i64>>,
        values: impl Into<V>,
        dense_shape: impl AsRef<[usize]>,
    ) -> Result<Self> {
        let indices: Tensor<i64> = indices.into();
        let values: V = values.into();
        let dims = dense_shape.as_ref();
        check_rank(dims.len())?;
        check_sizes(dims)?;
        let &[count] = values.erased().dims() else {
            bail!(
                Invalid,
                "expected values with one axis, found shape {}",
                show_dims(values.erased().dims())
            );
        };
        if indices.dims() != [count, dims.len()] {
            bail!(
                Invalid,
                "expected indices of shape [{count}, {}], a coordinate for each value and axis, found {}",
                dims.len(),
                show_dims(indices.dims())
            );
        }
        let sparse = Self::trusted(indices, values, DimVec::new(dims));
        let outside = |at: &[i64]| {
            at.iter()
                .zip(dims)
                .any(|(at, &size)| !(0..size as i64).contains(at))
        };
        if let Some(entry) = (0..count).find(|&entry| outside(sparse.at(entry))) {
            let found = list(sparse.at(entry));
            bail!(
                Index,
                "expected coordinates within {}, found [{found}] at entry {entry}",
                show_dims(dims)
            );
        }
        Ok(sparse)
    }

    /// The coordinates, as `[n, rank]`.
    pub fn indices(&self) -> &Tensor<i64> {
        &self.indices
    }

    /// The value of each entry, as `[n]`.
    pub fn values(&self) -> &V {
        &self.values
    }

    /// The dims of the tensor that this one stands for.
    pub fn dense_shape(&self) -> &[usize] {
        &self.dense_shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.values.erased().len()
    }

    /// Whether the entries are in row-major order and none repeats, as [`to_dense`](Self::to_dense) needs.
    pub fn is_ordered(&self) -> bool {
        self.first_out_of_order().is_none()
    }

    /// The entries in row-major order. Repeated coordinates all stay, in the order they had.
    ///
    /// # Errors
    ///
    /// If the memory cannot be had.
    pub fn reorder(&self) -> Result<Self> {
        if self.is_ordered() {
            return Ok(self.clone());
        }
        let mut order: Vec<usize> = (0..self.nnz()).collect();
        order.sort_by_key(|&entry| self.at(entry));
        let indices = self.indices.as_dyn().gather(&order)?.try_into()?;
        let values = V::restore(self.values.erased().gather(&order)?);
        Ok(Self::trusted(indices, values, self.dense_shape.clone()))
    }

    /// The same coordinates with other values, which may have another dtype.
    ///
    /// # Errors
    ///
    /// Unless there is one value for each entry.
    pub fn with_values<W: DenseTensor>(&self, values: W) -> Result<Sparse<W>> {
        let dims = values.erased().dims();
        if dims != [self.nnz()] {
            bail!(
                Shape,
                "expected values of shape [{}], one for each entry, found {}",
                self.nnz(),
                show_dims(dims)
            );
        }
        Ok(self.holding(values))
    }

    /// For values that are known to suit the coordinates.
    pub(super) fn holding<W: DenseTensor>(&self, values: W) -> Sparse<W> {
        Sparse {
            indices: self.indices.clone(),
            values,
            dense_shape: self.dense_shape.clone(),
            by_row: self.by_row,
        }
    }

    pub(super) fn from_parts(parts: Vec<DynTensor>) -> Result<Self> {
        let count = parts.len();
        let Ok([indices, values, dense_shape]) = <[DynTensor; 3]>::try_from(parts) else {
            bail!(
                Structure,
                "expected a sparse tensor's indices, values and dense shape, found {count} tensors"
            );
        };
        let indices = Tensor::<i64>::try_from(indices).map_err(|error| error.context("indices"))?;
        let values: V = from_host(values)?;
        let dense_shape =
            Tensor::try_from(dense_shape).map_err(|error| error.context("dense shape"))?;
        let sizes = vector("a dense shape", &dense_shape)?;
        check_rank(sizes.len())?;
        match sizes
            .iter()
            .map(|&size| usize::try_from(size))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(dims) => Self::new(indices, values, dims),
            Err(_) => {
                bail!(
                    Invalid,
                    "expected a dense shape without negative sizes, found [{}]",
                    list(sizes)
                )
            }
        }
    }

    /// For parts whose shapes are known to agree.
    fn trusted(indices: Tensor<i64>, values: V, dense_shape: DimVec) -> Self {
        let by_row = indices
            .as_slice()
            .iter()
            .step_by(dense_shape.len().max(1))
            .is_sorted();
        Self {
            indices,
            values,
            dense_shape,
            by_row,
        }
    }

    /// The coordinates of one entry.
    fn at(&self, entry: usize) -> &[i64] {
        let rank = self.dense_shape.len();
        &self.indices.as_slice()[entry * rank..][..rank]
    }

    fn first_out_of_order(&self) -> Option<usize> {
        (1..self.nnz()).find(|&entry| self.at(entry - 1) >= self.at(entry))
    }
}

impl<V: std::fmt::Debug> std::fmt::Debug for Sparse<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sparse")
            .field("indices", &self.indices)
            .field("values", &self.values)
            .field("dense_shape", &&*self.dense_shape)
            .finish()
    }
}

/// The dense shape, the coordinates and the values, each as for a [`Tensor`].
impl<V: DenseTensor> std::fmt::Display for Sparse<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "sparse {}, at\n{}\nwith the values\n",
            show_dims(&self.dense_shape),
            self.indices
        )?;
        std::fmt::Display::fmt(self.values.erased(), f)
    }
}
