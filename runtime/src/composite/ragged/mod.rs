//! Tensors whose rows differ in length.

mod batching;
mod build;
mod dense;
mod partition;
mod rows;

use std::fmt;
use std::ops::{Range, RangeBounds};

use smallvec::SmallVec;

use super::DenseTensor;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::spec::RAGGED;
use crate::tensor::{DimVec, DynTensor, Tensor, axis_size, check_index, range_within, reserve};
use crate::tensor::{is_too_long_to_print, kept_positions};

/// A [`Ragged`] tensor of `T`.
pub type RaggedTensor<T> = Ragged<Tensor<T>>;

/// A [`Ragged`] tensor whose dtype is known at run time.
pub type DynRaggedTensor = Ragged<DynTensor>;

/// One vector of row splits for each ragged axis, outermost first.
type Levels = SmallVec<[Tensor<i64>; 1]>;

/// A tensor whose rows differ in length. Name it as [`RaggedTensor<T>`] or [`DynRaggedTensor`].
///
/// It is a dense tensor of values, cut into rows by one vector of row splits for each ragged axis.
/// Those are axes 1 to [`ragged_rank`](Self::ragged_rank). With ragged rank 0 it is just its values,
/// which is what one row of a list of lists is; stacking such rows makes the list again.
///
/// ```
/// use extype::{RaggedTensor, Tensor};
///
/// let words = RaggedTensor::from_row_lengths(Tensor::from([3, 1, 4, 1]), [3, 0, 1])?;
/// assert_eq!(words, RaggedTensor::from_rows([vec![3, 1, 4], vec![], vec![1]])?);
/// assert_eq!(words.row_splits(), [0, 3, 3, 4]);
/// assert_eq!(words.row(0)?.values().as_slice(), [3, 1, 4]);
/// assert_eq!(words.to_tensor()?, Tensor::from([[3, 1, 4], [0, 0, 0], [1, 0, 0]]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Rows and batches
///
/// A row has one ragged axis fewer than its tensor. With none left it is dense but still of the ragged
/// type, and `.into()` makes such a row from a tensor or a `Vec`. Ragged values give one more ragged
/// axis.
///
/// `stack` and `concat` need equal ranks and inner dims, and `concat_along` an inner axis needs equal
/// row splits. It is stacked on axis 0 only, and each item gets the largest ragged rank.
///
/// # Limits
///
/// The number of values under a ragged axis is at most `i64::MAX`. The values are our own tensors, never
/// another crate's. There is no uniform axis between two ragged ones.
#[derive(Clone, Debug, PartialEq)]
// As with `Tensor`, the bound is on the impls alone, so that a wrong element gives one error.
pub struct Ragged<V> {
    values: V,
    // Invariant: each level rises from 0 to the number of rows of the next, or of the values.
    row_splits: Levels,
}

impl<V: DenseTensor> Ragged<V> {
    /// The values of all rows, end to end. TensorFlow calls them `flat_values`.
    pub fn values(&self) -> &V {
        &self.values
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The number of ragged axes.
    pub fn ragged_rank(&self) -> usize {
        self.row_splits.len()
    }

    /// The number of axes, ragged or not.
    pub fn rank(&self) -> usize {
        self.ragged_rank() + self.flat().dims().len()
    }

    /// The size of axis 0. A scalar has no rows.
    pub fn nrows(&self) -> usize {
        self.count_at(0)
    }

    /// Where each row starts, then where the last one ends. It is empty at ragged rank 0.
    pub fn row_splits(&self) -> &[i64] {
        self.row_splits.first().map_or(&[], Tensor::as_slice)
    }

    /// The row splits of each ragged axis, outermost first.
    pub fn nested_row_splits(&self) -> &[Tensor<i64>] {
        &self.row_splits
    }

    /// The length of each row. It is empty at ragged rank 0.
    pub fn row_lengths(&self) -> Vec<i64> {
        partition::lengths(self.row_splits()).collect()
    }

    /// The row that each item of axis 1 is in. It is empty at ragged rank 0.
    ///
    /// # Errors
    ///
    /// If the memory cannot be had.
    pub fn value_rowids(&self) -> Result<Vec<i64>> {
        let mut ids = reserve(self.row_splits().last().map_or(0, |&end| end as usize))?;
        for (row, &end) in (0..).zip(self.row_splits().iter().skip(1)) {
            ids.resize(end as usize, row);
        }
        Ok(ids)
    }

    /// The dims of the smallest dense tensor that holds every row.
    pub fn bounding_shape(&self) -> Vec<usize> {
        let longest =
            |level: usize| partition::lengths(self.splits(level)).max().unwrap_or(0) as usize;
        self.dims_with(longest).to_vec()
    }

    /// One row, with one ragged axis fewer if there is one. It shares the values.
    ///
    /// # Errors
    ///
    /// If the index is out of range, or the tensor is a scalar.
    #[doc(alias = "index")]
    #[inline]
    pub fn row(&self, index: usize) -> Result<Self> {
        if self.row_splits.is_empty() {
            return Ok(V::restore(self.flat().index(index)?).into());
        }
        check_index(index, self.nrows())?;
        self.window(1, partition::span(self.splits(0), index..index + 1))
    }

    /// Each [`row`](Self::row) in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Result<Self>> + DoubleEndedIterator {
        (0..self.nrows()).map(|index| self.row(index))
    }

    /// Some rows. They share the values.
    ///
    /// # Errors
    ///
    /// If the range is out of bounds, or the tensor is a scalar.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        let rows = range_within(rows, axis_size(&self.dims(), 0)?)?;
        self.window(0, rows)
    }

    /// The same rows over other values, which may have another dtype and other inner dims.
    ///
    /// # Errors
    ///
    /// If the number of values differs.
    pub fn with_values<W: DenseTensor>(&self, values: W) -> Result<Ragged<W>> {
        if !self.row_splits.is_empty() {
            build::check_values(
                values.erased(),
                self.count_at(self.ragged_rank()),
                self.ragged_rank(),
            )?;
        }
        Ok(self.holding(values))
    }

    /// For values that are known to suit the row splits.
    pub(super) fn holding<W: DenseTensor>(&self, values: W) -> Ragged<W> {
        Ragged {
            values,
            row_splits: self.row_splits.clone(),
        }
    }

    fn flat(&self) -> &DynTensor {
        self.values.erased()
    }

    fn splits(&self, level: usize) -> &[i64] {
        self.row_splits[level].as_slice()
    }

    /// The number of rows that the splits at `level` describe; past the last level, of values.
    fn count_at(&self, level: usize) -> usize {
        match self.row_splits.get(level) {
            Some(splits) => splits.len() - 1,
            None => self.flat().dims().first().copied().unwrap_or(0),
        }
    }

    /// The dims, with `RAGGED` on the ragged axes.
    fn dims(&self) -> DimVec {
        self.dims_with(|_| RAGGED)
    }

    fn dims_with(&self, size_at_level: impl Fn(usize) -> usize) -> DimVec {
        DimVec::from_fn(self.rank(), |axis| match axis {
            0 => self.nrows(),
            _ if axis <= self.ragged_rank() => size_at_level(axis - 1),
            _ => self.flat().dims()[axis - self.ragged_rank()],
        })
    }

    /// The given rows of `level` as a tensor of their own.
    #[inline]
    fn window(&self, level: usize, mut rows: Range<usize>) -> Result<Self> {
        let mut row_splits = Levels::new();
        for splits in &self.row_splits[level..] {
            row_splits.push(partition::window(splits, rows.clone())?);
            rows = partition::span(splits.as_slice(), rows);
        }
        Ok(Self {
            values: V::restore(self.flat().rows_in(rows)),
            row_splits,
        })
    }
}

/// Each row on a line of its own, with many rows cut as for a [`Tensor`].
impl<V: DenseTensor> fmt::Display for Ragged<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.row_splits.is_empty() {
            return self.flat().fmt(f);
        }
        let (mut lines, mut next) = (Vec::new(), 0);
        for position in kept_positions(
            self.nrows(),
            is_too_long_to_print(self.flat().len().max(self.nrows())),
        ) {
            lines.extend((position > next).then(|| "...".to_owned()));
            let row = self.row(position).map_err(|_| fmt::Error)?;
            lines.push(
                f.precision()
                    .map_or_else(|| row.to_string(), |precision| format!("{row:.precision$}")),
            );
            next = position + 1;
        }
        write!(f, "[{}]", lines.join(",\n").replace('\n', "\n "))
    }
}
