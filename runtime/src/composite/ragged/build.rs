//! The ways to make a ragged tensor. Each checks all that it is given.

use super::rows::RaggedRow;
use super::{Levels, Ragged, RaggedTensor, partition};
use crate::base::dtype::Element;
use crate::base::error::{Result, bail};
use crate::composite::DenseTensor;
use crate::composite::values::vector;
use crate::field::from_host;
use crate::tensor::{DynTensor, Tensor, check_rank, show_dims};

impl<V: DenseTensor> Ragged<V> {
    /// Row `i` is `values[row_splits[i]..row_splits[i + 1]]`. Ragged values give one more ragged axis.
    ///
    /// # Errors
    ///
    /// Unless the splits rise from 0 to the number of values.
    pub fn from_row_splits(
        values: impl Into<Self>,
        row_splits: impl Into<Tensor<i64>>,
    ) -> Result<Self> {
        let row_splits = row_splits.into();
        values.into().cut(|count| {
            partition::check_splits(vector("row splits", &row_splits)?, count)?;
            Ok(row_splits)
        })
    }

    /// [`from_row_splits`](Self::from_row_splits) for several ragged axes, outermost first.
    ///
    /// # Errors
    ///
    /// Unless each level rises from 0 to the number of rows in the next.
    pub fn from_nested_row_splits(
        values: impl Into<Self>,
        levels: impl IntoIterator<Item: Into<Tensor<i64>>>,
    ) -> Result<Self> {
        let levels: Levels = levels.into_iter().map(Into::into).collect();
        levels
            .into_iter()
            .enumerate()
            .rev()
            .try_fold(values.into(), |inner, (level, splits)| {
                Self::from_row_splits(inner, splits)
                    .map_err(|error| error.context(format_args!("row splits {level}")))
            })
    }

    /// Row `i` is the next `row_lengths[i]` values.
    ///
    /// # Errors
    ///
    /// If a length is negative, or they do not add up to the number of values.
    pub fn from_row_lengths(
        values: impl Into<Self>,
        row_lengths: impl Into<Tensor<i64>>,
    ) -> Result<Self> {
        values.into().cut(|count| {
            partition::from_lengths(vector("row lengths", &row_lengths.into())?, count)
        })
    }

    /// Value `i` is in row `value_rowids[i]`. Give `nrows` to have empty rows at the end.
    ///
    /// # Errors
    ///
    /// Unless there is one id for each value, and they rise from 0 or more to less than `nrows`.
    pub fn from_value_rowids(
        values: impl Into<Self>,
        value_rowids: impl Into<Tensor<i64>>,
        nrows: Option<usize>,
    ) -> Result<Self> {
        values.into().cut(|count| {
            partition::from_row_ids(vector("row ids", &value_rowids.into())?, nrows, count)
        })
    }

    /// Copies rows, which are `Vec`s, tensors or ragged tensors, under a new ragged axis.
    ///
    /// # Errors
    ///
    /// If the rows differ in dtype, rank or inner dims, or there is no row to give a dynamic dtype.
    pub fn from_rows(rows: impl IntoIterator<Item: RaggedRow<V>>) -> Result<Self> {
        RaggedRow::stack(rows.into_iter())
    }

    pub(in crate::composite) fn from_parts(parts: Vec<DynTensor>) -> Result<Self> {
        let mut parts = parts.into_iter();
        let Some(values) = parts.next() else {
            bail!(Structure, "expected a ragged tensor's values, found none")
        };
        let values: V = from_host(values)?;
        let typed = |(level, part): (usize, DynTensor)| {
            Tensor::<i64>::try_from(part)
                .map_err(|error| error.context(format_args!("row splits {level}")))
        };
        Self::from_nested_row_splits(
            values,
            parts.enumerate().map(typed).collect::<Result<Levels>>()?,
        )
    }

    /// Adds an outer ragged axis, whose splits `describe` makes from the number of rows to cut.
    fn cut(mut self, describe: impl FnOnce(usize) -> Result<Tensor<i64>>) -> Result<Self> {
        if self.rank() == 0 {
            bail!(
                Invalid,
                "expected values with an axis to cut into rows, found a scalar"
            );
        }
        check_rank(self.rank() + 1)?;
        self.row_splits.insert(0, describe(self.nrows())?);
        Ok(self)
    }
}

/// Checks that `values` can stand under `ragged_rank` levels that cover `count` of them.
pub(super) fn check_values(values: &DynTensor, count: usize, ragged_rank: usize) -> Result<()> {
    if values.dims().first() != Some(&count) {
        bail!(
            Shape,
            "expected {count} values, as the row splits say, found shape {}",
            show_dims(values.dims())
        );
    }
    check_rank(ragged_rank + values.dims().len())
}

/// The tensor as it is, with ragged rank 0.
impl<V: DenseTensor> From<V> for Ragged<V> {
    fn from(values: V) -> Self {
        Self {
            values,
            row_splits: Levels::new(),
        }
    }
}

impl<T: Element> From<Tensor<T>> for Ragged<DynTensor> {
    fn from(values: Tensor<T>) -> Self {
        DynTensor::from(values).into()
    }
}

impl<T: Element> From<Vec<T>> for RaggedTensor<T> {
    fn from(values: Vec<T>) -> Self {
        Tensor::from(values).into()
    }
}

impl<T: Element> From<&[T]> for RaggedTensor<T> {
    fn from(values: &[T]) -> Self {
        Tensor::from(values).into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for RaggedTensor<T> {
    fn from(values: [T; N]) -> Self {
        Vec::from(values).into()
    }
}
