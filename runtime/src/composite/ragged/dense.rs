//! Ragged tensors to and from padded ones.

use std::ops::Range;

use super::{Ragged, partition};
use crate::base::error::{Result, bail};

use crate::composite::DenseTensor;
use crate::composite::values::{copy_rows, filler, vector};
use crate::tensor::{DimVec, DynTensor, Output, Pad, Tensor, show_dims};

impl<V: DenseTensor> Ragged<V> {
    /// Row `i` is the first `lengths[i]` items of row `i` of `padded`.
    ///
    /// ```
    /// use extype::{RaggedTensor, Tensor};
    ///
    /// let rows = RaggedTensor::from_tensor(&Tensor::from([[5, 7, 0], [3, 0, 0]]), [2, 1])?;
    /// assert_eq!(rows.values().as_slice(), [5, 7, 3]);
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless `padded` has two axes or more, and each row has a length from 0 to the size of axis 1.
    pub fn from_tensor(padded: &V, lengths: impl Into<Tensor<i64>>) -> Result<Self> {
        let padded = padded.erased();
        let lengths = lengths.into();
        let lengths = vector("row lengths", &lengths)?;
        let &[rows, width, ref inner @ ..] = padded.dims() else {
            bail!(
                Shape,
                "expected a tensor with an axis 1, found shape {}",
                show_dims(padded.dims())
            );
        };
        if lengths.len() != rows {
            bail!(
                Invalid,
                "expected {rows} lengths, one for each row, found {}",
                lengths.len()
            );
        }
        if let Some(row) = lengths
            .iter()
            .position(|&length| !(0..=width as i64).contains(&length))
        {
            bail!(
                Invalid,
                "expected a length from 0 to {width} for row {row}, found {}",
                lengths[row]
            );
        }
        let flat = padded.reshape(&*DimVec::prepend(rows * width, inner))?;
        let kept =
            |(row, &length): (usize, &i64)| (&flat, row * width..row * width + length as usize);
        let values = copy_rows(&flat, lengths.iter().enumerate().map(kept))?;
        let splits = partition::accumulate(rows, lengths.iter().map(|&length| length as usize))?;
        Ok(Self {
            values: V::restore(values),
            row_splits: [splits].into(),
        })
    }

    /// A dense tensor of the [`bounding_shape`](Self::bounding_shape), with zero, `false` or `""` after
    /// each short row.
    ///
    /// # Errors
    ///
    /// If that shape overflows or its memory cannot be had.
    #[doc(alias = "to_dense")]
    pub fn to_tensor(&self) -> Result<V> {
        self.padded_with(&filler(&self.values, None)?)
    }

    /// [`to_tensor`](Self::to_tensor) with `fill` after each short row.
    ///
    /// # Errors
    ///
    /// As `to_tensor`, and if a dynamic `fill` is not a scalar of the values' dtype.
    pub fn to_tensor_with(&self, fill: V::Scalar) -> Result<V> {
        self.padded_with(&filler(&self.values, Some(fill))?)
    }

    /// [`to_tensor_with`](Self::to_tensor_with), where `pad` gives the width of the rows and the side of the fill.
    ///
    /// ```
    /// use extype::{Pad, RaggedTensor, Tensor};
    ///
    /// let rows = RaggedTensor::from_row_lengths(Tensor::from([5, 7, 3]), [2, 1])?;
    /// assert_eq!(rows.to_padded(Pad::left().length(3), -1)?, Tensor::from([[-1, 5, 7], [-1, -1, 3]]));
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As `to_tensor_with`, and if no axis is ragged or a row is longer than the `length` of `pad`.
    pub fn to_padded(&self, pad: Pad, fill: V::Scalar) -> Result<V> {
        pad.check()?;
        if self.row_splits.is_empty() {
            bail!(
                Invalid,
                "expected a ragged axis to pad, found shape {}",
                show_dims(self.flat().dims())
            );
        }
        let lengths = partition::lengths(self.splits(0)).map(|length| length as usize);
        if let Some(width) = pad.length
            && let Some((row, length)) = lengths.enumerate().find(|&(_, length)| length > width)
        {
            bail!(
                Shape,
                "row {row} has {length} items, but the length to pad to is {width}"
            );
        }
        let mut dims = self.bounding_shape();
        dims[1] = pad.size_from(dims[1]);
        let fill = filler(&self.values, Some(fill))?;
        self.dense(&DenseTarget {
            dims: &dims,
            fill: &fill,
            in_front: pad.in_front,
        })
    }

    fn padded_with(&self, fill: &DynTensor) -> Result<V> {
        if self.row_splits.is_empty() {
            return Ok(self.values.clone());
        }
        self.dense(&DenseTarget {
            dims: &self.bounding_shape(),
            fill,
            in_front: false,
        })
    }

    fn dense(&self, target: &DenseTarget<'_>) -> Result<V> {
        let mut output = Output::new(self.dtype(), DimVec::new(target.dims))?;
        if !output.is_empty() {
            self.write_rows(&mut output, target, 0, 0..self.nrows());
        }
        output.finish().map(V::restore)
    }

    /// Writes `rows` of `level`, and the padding that takes them to the target's size there.
    fn write_rows(
        &self,
        output: &mut Output,
        target: &DenseTarget<'_>,
        level: usize,
        rows: Range<usize>,
    ) {
        let size: usize = target.dims[level + 1..].iter().product();
        let padding = (target.dims[level] - rows.len()) * size;
        let before = if target.in_front && level == 1 {
            padding
        } else {
            0
        };
        output.fill(target.fill, before);
        if level == self.ragged_rank() {
            output.copy(self.flat(), rows.start * size..rows.end * size);
        } else {
            for row in rows {
                let inner_rows = partition::span(self.splits(level), row..row + 1);
                self.write_rows(output, target, level + 1, inner_rows);
            }
        }
        output.fill(target.fill, padding - before);
    }
}

/// The dense tensor to write.
struct DenseTarget<'a> {
    dims: &'a [usize],
    fill: &'a DynTensor,
    /// Whether the padding of axis 1 comes first.
    in_front: bool,
}
