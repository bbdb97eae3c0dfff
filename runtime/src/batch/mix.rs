//! A batch with some rows from one batch and the rest from another.

use std::any::Any;
use std::collections::HashMap;

use super::join::Concat;
use super::many::{Combine, Leaves, Sequences, combine};
use crate::base::error::{Result, bail};
use crate::field::{CustomBatcher, Field, OwnedLeaf, Read, dim_map};
use crate::spec::{DimCursor, TensorShape};
use crate::tensor::{check_index, reserve};

/// Each row from `where_true` if its entry of `mask` is true, and else from `where_false`.
///
/// ```
/// use extype::{Tensor, batch};
///
/// let fresh = (Tensor::from([0.0, 0.0, 0.0]), Tensor::from([0, 0, 0]));
/// let running = (Tensor::from([0.1, 0.2, 0.3]), Tensor::from([5, 6, 7]));
/// let next = batch::choose(&[false, true, false], &fresh, &running)?;
/// assert_eq!(next, (Tensor::from([0.1, 0.0, 0.3]), Tensor::from([5, 0, 7])));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// Unless both are batches with a row for each entry of the mask, and alike in all but their rows.
pub fn choose<T: Field>(mask: &[bool], where_true: &T, where_false: &T) -> Result<T> {
    let rows = mask.len();
    for (index, batch) in [where_true, where_false].into_iter().enumerate() {
        let found = rows_of(batch, index)?;
        if found != rows {
            bail!(
                Shape,
                "expected {rows} rows, one for each entry of the mask, found {found} in item {index}"
            );
        }
    }
    let position = |(row, &is_first): (usize, &bool)| if is_first { row } else { rows + row };
    let positions = mask.iter().enumerate().map(position).collect();
    combine(
        [where_true, where_false],
        &mut Mix {
            positions,
            total: 2 * rows,
        },
        dim_map::<T>().root(),
    )
}

/// A copy of `batch` in which row `indices[i]` is row `i` of `rows`. It undoes [`gather`](super::gather).
///
/// ```
/// use extype::{Tensor, batch};
///
/// let scores = batch::scatter(&Tensor::from([1, 2, 3]), &[2, 0], &Tensor::from([30, 10]))?;
/// assert_eq!(scores, Tensor::from([10, 2, 30]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If an index is out of range or comes twice, `rows` does not have a row for each, or the two batches differ
/// in anything but their rows.
pub fn scatter<T: Field>(batch: &T, indices: &[usize], rows: &T) -> Result<T> {
    let count = rows_of(batch, 0)?;
    let given = rows_of(rows, 1)?;
    if given != indices.len() {
        bail!(
            Shape,
            "expected {} rows to put in, one for each index, found {given}",
            indices.len()
        );
    }
    let mut seen = HashMap::with_capacity(given);
    for (position, &index) in indices.iter().enumerate() {
        check_index(index, count)
            .map_err(|error| error.context(format_args!("item {position}")))?;
        if let Some(earlier) = seen.insert(index, position) {
            bail!(
                Invalid,
                "expected each index once, found {index} as items {earlier} and {position}"
            );
        }
    }
    let mut positions = reserve(count)?;
    positions.extend(0..count);
    for (position, &index) in indices.iter().enumerate() {
        positions[index] = count + position;
    }
    combine(
        [batch, rows],
        &mut Mix {
            positions,
            total: count + given,
        },
        dim_map::<T>().root(),
    )
}

fn rows_of<T: Field>(batch: &T, index: usize) -> Result<usize> {
    super::len(batch).map_err(|error| error.context(format_args!("item {index}")))
}

/// A concat and then a gather, tensor by tensor: the joined value might not pass the type's checks.
struct Mix {
    /// Among the `total` rows of the batches, laid end to end.
    positions: Vec<usize>,
    total: usize,
}

impl Combine for Mix {
    type Scope = DimCursor<'static>;

    fn leaves(&mut self, at: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        let joined = Concat.leaves(at, leaves)?;
        match at.row_axis(leaves.first.dims().len())? {
            Some(axis) => joined.as_ref()?.gather(axis, &self.positions),
            None => Ok(joined),
        }
    }

    fn shapes(&mut self, at: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let joined = Concat.shapes(at, shapes)?;
        Ok(if at.is_whole() {
            joined
        } else {
            joined.with_first_size(Some(self.positions.len()))
        })
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        batches: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        (!at.is_whole())
            .then(|| (batcher.concat_and_gather)(batches, &self.positions))
            .transpose()
    }

    fn sequences(&self, at: &Self::Scope) -> Sequences {
        Concat.sequences(at)
    }

    fn pick_entries<'a>(&self, entries: Vec<&'a dyn Read>) -> Result<Vec<&'a dyn Read>> {
        // More than one, under a `..` of several axes.
        let per_row = entries.len().checked_div(self.total).unwrap_or(0);
        let rows = self
            .positions
            .iter()
            .map(|position| &entries[position * per_row..][..per_row]);
        Ok(rows.flatten().copied().collect())
    }
}
