//! A batch with some rows from one batch and the rest from another.

use std::any::Any;
use std::collections::HashMap;

use super::dim::BatchDim;
use super::join::JoinAlong;
use super::many::{Combine, JoinScope, Sequences, combine};
use super::picks::Picks;
use super::rows::rows_of_item;
use crate::base::error::{Result, bail};
use crate::field::{CustomBatcher, Field, TypedLeaf};
use crate::spec::TensorShape;
use crate::tensor::{check_indices, reserve};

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
        let found = rows_of_item(batch, index)?;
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
        (),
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
    let count = rows_of_item(batch, 0)?;
    let given = rows_of_item(rows, 1)?;
    if given != indices.len() {
        bail!(
            Shape,
            "expected {} rows to put in, one for each index, found {given}",
            indices.len()
        );
    }
    let mut seen = HashMap::with_capacity(given);
    check_indices(indices, count)?;
    for (position, &index) in indices.iter().enumerate() {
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
        (),
    )
}

/// A concat and then a gather, tensor by tensor: the joined value might not pass the type's checks.
struct Mix {
    /// Among the `total` rows of the batches, laid end to end.
    positions: Vec<usize>,
    total: usize,
}

fn concat() -> JoinAlong<'static> {
    JoinAlong::Dim(BatchDim::Rows)
}

impl Combine for Mix {
    type Scope = ();

    fn leaves<L: TypedLeaf>(&mut self, at: &JoinScope<Self>, leaves: &[&L]) -> Result<L> {
        let joined = concat().leaves(at, leaves)?;
        match concat().axis(at.0, &joined)? {
            Some(axis) => joined.gathered(axis, &self.positions),
            None => Ok(joined),
        }
    }

    fn shapes(&mut self, at: &JoinScope<Self>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let joined = concat().shapes(at, shapes)?;
        Ok(match at.0.is_whole() {
            true => joined,
            false => joined.with_first_size(Some(self.positions.len())),
        })
    }

    fn custom(
        &mut self,
        at: &JoinScope<Self>,
        batcher: &CustomBatcher,
        batches: &[&dyn Any],
    ) -> Result<Option<Box<dyn Any>>> {
        let joined = concat().custom(at, batcher, batches)?;
        joined
            .map(|joined| (batcher.gather)(&*joined, &self.positions))
            .transpose()
    }

    fn sequences(&self, at: &JoinScope<Self>) -> Result<Sequences> {
        concat().sequences(at)
    }

    fn pick_entries<T: Clone>(&self, entries: Vec<T>) -> Result<Vec<T>> {
        Picks::Indices(&self.positions).entries(&entries, self.total)
    }
}
