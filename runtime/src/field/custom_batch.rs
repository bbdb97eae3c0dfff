//! A type's own way to batch.

use std::any::Any;

use crate::base::error::Result;
use crate::field::{CustomBatcher, Field, lost_step};
use crate::tensor::reserve;

/// Replaces leafwise stacking for a type marked `#[extype(custom_batch)]`.
///
/// The functions of [`batch`](crate::batch) call these wherever the type appears in a value, and have
/// already checked the indices. A batch has the same type as an item. Build each result with the
/// type's own constructor: calling `batch::stack` on `Self` from here would never end.
///
/// The `*_along` functions do not use it. On such a type's spec, `batched` and `unbatched` keep only the
/// dtypes and patterns.
///
/// ```
/// use extype::{CustomBatch, ExtensionType, Result, Tensor, batch};
///
/// /// Rows of any lengths, laid end to end.
/// #[derive(Clone, Debug, ExtensionType)]
/// #[extype(custom_batch)]
/// struct Packed {
///     values: Tensor<f32>,
///     lengths: Tensor<u32>,
/// }
///
/// impl CustomBatch for Packed {
///     fn stack(items: &[&Self]) -> Result<Self> {
///         let values = items.iter().flat_map(|item| item.values().as_slice()).copied();
///         Self::new(values.collect(), items.iter().map(|item| item.values().len() as u32).collect())
///     }
///     fn len(batch: &Self) -> Result<usize> {
///         Ok(batch.lengths().len())
///     }
///     fn index(batch: &Self, index: usize) -> Result<Self> {
///         let lengths = batch.lengths().as_slice();
///         let start = lengths[..index].iter().sum::<u32>() as usize;
///         Self::new(batch.values().slice(start..start + lengths[index] as usize)?, [lengths[index]].into())
///     }
/// }
///
/// let short = Packed::new([1.0].into(), [1].into())?;
/// let long = Packed::new([2.0, 3.0].into(), [2].into())?;
/// let both = batch::stack([&short, &long])?;
/// assert_eq!(both.values().dims(), [3]);
/// assert_eq!(batch::index(&both, 1)?, long);
/// # Ok::<(), extype::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is marked `custom_batch`, but does not say how to batch",
    note = "implement `extype::CustomBatch` for it, or remove the attribute"
)]
pub trait CustomBatch: Field {
    /// One batch from the items. There are none when a slice or a gather selects no rows.
    fn stack(items: &[&Self]) -> Result<Self>;

    /// The number of items in a batch.
    fn len(batch: &Self) -> Result<usize>;

    /// One item of a batch.
    fn index(batch: &Self, index: usize) -> Result<Self>;

    /// The batch of the items at `indices`. Slicing uses it too.
    fn gather(batch: &Self, indices: &[usize]) -> Result<Self> {
        restack(
            indices.len(),
            indices.iter().map(|&index| Self::index(batch, index)),
        )
    }

    /// One batch from the items of several.
    fn concat(batches: &[&Self]) -> Result<Self> {
        let lengths = batches
            .iter()
            .map(|batch| Self::len(batch))
            .collect::<Result<Vec<_>>>()?;
        let total = lengths.iter().copied().fold(0, usize::saturating_add);
        let batches = batches.iter().zip(lengths);
        restack(
            total,
            batches.flat_map(|(batch, len)| (0..len).map(|at| Self::index(batch, at))),
        )
    }
}

fn restack<T: CustomBatch>(count: usize, rows: impl Iterator<Item = Result<T>>) -> Result<T> {
    let mut items = reserve(count)?;
    for row in rows {
        items.push(row?);
    }
    T::stack(&items.iter().collect::<Vec<_>>())
}

impl CustomBatcher {
    pub const fn of<T: CustomBatch>() -> &'static Self {
        fn typed<T: Any>(value: &dyn Any) -> Result<&T> {
            value.downcast_ref().ok_or_else(lost_step)
        }
        fn all<'a, T: Any>(values: &[&'a dyn Any]) -> Result<Vec<&'a T>> {
            values.iter().map(|&value| typed(value)).collect()
        }
        const {
            &Self {
                stack: |items| Ok(Box::new(T::stack(&all(items)?)?)),
                concat: |batches| Ok(Box::new(T::concat(&all(batches)?)?)),
                len: |batch| T::len(typed(batch)?),
                index: |batch, index| Ok(Box::new(T::index(typed(batch)?, index)?)),
                gather: |batch, indices| Ok(Box::new(T::gather(typed(batch)?, indices)?)),
            }
        }
    }
}
