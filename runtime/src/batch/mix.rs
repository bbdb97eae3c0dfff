//! A batch with some rows from one batch and the rest from another.

use super::cut_and_join::{Cut, cut_and_join};
use super::dim::BatchDim;
use super::picks::{Picks, TakeRows};
use super::rows::rows_of_item;
use crate::base::error::{Result, bail};
use crate::field::Field;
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
    let positions = Vec::from_iter(mask.iter().enumerate().map(position));
    join_and_pick([where_true, where_false], &positions, 2 * rows)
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
    check_indices(indices, count)?;
    let mut positions = reserve(count)?;
    positions.extend(0..count);
    for (position, &index) in indices.iter().enumerate() {
        if let Some(earlier) =
            std::mem::replace(&mut positions[index], count + position).checked_sub(count)
        {
            bail!(
                Invalid,
                "expected each index once, found {index} as items {earlier} and {position}"
            );
        }
    }
    join_and_pick([batch, rows], &positions, count + given)
}

/// The rows at `positions`, among the `rows` that the two batches have end to end.
fn join_and_pick<T: Field>(batches: [&T; 2], positions: &[usize], rows: usize) -> Result<T> {
    let picks = Picks::Indices(positions);
    cut_and_join(
        BatchDim::Rows,
        batches,
        Cut::After(TakeRows { picks, rows }),
    )
}
