//! Making one tensor from several: one output buffer, and one copy of each element.

use std::ops::Deref;

use super::{DimVec, DynTensor, Output, Pool, same_dims, show_dims};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};

#[cold]
pub(crate) fn no_items() -> Error {
    Error::new(ErrorKind::Invalid, "expected at least one item, found none")
}

#[inline]
pub(crate) fn check_item_dtype(first: DType, found: DType, index: usize) -> Result<()> {
    if found != first {
        bail!(
            DType,
            "item {index} has dtype {found}, but item 0 has {first}"
        );
    }
    Ok(())
}

/// Checks that item `index` can be joined to the first: they may differ only along `free_axis`.
#[inline]
fn check_alike(
    (first_dtype, first): (DType, &[usize]),
    (dtype, dims): (DType, &[usize]),
    index: usize,
    free_axis: Option<usize>,
) -> Result<()> {
    let fits = match free_axis {
        None => same_dims(first, dims),
        Some(free) => {
            first.len() == dims.len()
                && (0..dims.len()).all(|at| at == free || first[at] == dims[at])
        }
    };
    check_item_dtype(first_dtype, dtype, index)?;
    if !fits {
        let rule = free_axis.map_or(String::new(), |axis| {
            format!("; only axis {axis} may differ")
        });
        bail!(
            Shape,
            "item {index} has shape {}, but item 0 has {}{rule}",
            show_dims(dims),
            show_dims(first)
        );
    }
    Ok(())
}

/// The dims that stacking tensors at `axis` gives, if they can be stacked.
pub(crate) fn stack_dims<D: Deref<Target = [usize]>>(
    mut parts: impl ExactSizeIterator<Item = (DType, D)>,
    axis: usize,
) -> Result<DimVec> {
    let count = parts.len();
    let (first_dtype, first) = parts.next().ok_or_else(no_items)?;
    for (index, (dtype, dims)) in parts.enumerate() {
        check_alike((first_dtype, &first), (dtype, &dims), index + 1, None)?;
    }
    Ok(DimVec::insert(&first, axis, count))
}

/// Joins tensors of one shape along a new axis, which has `axis` others before it.
#[inline]
pub(crate) fn stack<'a>(
    parts: impl ExactSizeIterator<Item = &'a DynTensor> + Clone,
    axis: usize,
    mut pool: Option<&mut Pool>,
) -> Result<DynTensor> {
    let first = parts.clone().next().ok_or_else(no_items)?;
    let check = || stack_dims(parts.clone().map(|part| (part.dtype(), part.dims())), axis);
    let dims = DimVec::insert(first.dims(), axis, parts.len());
    let stacked = Output::from_pool(first.dtype(), dims, pool.as_deref_mut()).and_then(|output| {
        if axis == 0 {
            // One pass checks and copies. Only if it fails is there a second, to find the part to blame.
            return output.stack(first, parts.clone());
        }
        check()?;
        interleave(output, parts.clone(), first.dims()[..axis].iter().product())
    });
    match (&stacked, pool) {
        (Ok(stacked), Some(pool)) => pool.watch(stacked),
        (Ok(_), None) => {}
        (Err(_), _) => drop(check()?),
    }
    stacked
}

/// The dims that joining tensors along `axis` gives, if they can be joined.
pub(crate) fn concat_dims<D: Deref<Target = [usize]>>(
    mut parts: impl Iterator<Item = (DType, D)>,
    axis: usize,
) -> Result<DimVec> {
    let (first_dtype, first) = parts.next().ok_or_else(no_items)?;
    let mut total = super::select::axis_size(&first, axis)?;
    for (index, (dtype, dims)) in parts.enumerate() {
        check_alike((first_dtype, &first), (dtype, &dims), index + 1, Some(axis))?;
        total = total.saturating_add(dims[axis]);
    }
    Ok(DimVec::replace(&first, axis, total))
}

/// Joins tensors along an axis that they have.
pub(crate) fn concat<'a>(
    parts: impl Iterator<Item = &'a DynTensor> + Clone,
    axis: usize,
) -> Result<DynTensor> {
    let first = parts.clone().next().ok_or_else(no_items)?;
    let dims = concat_dims(parts.clone().map(|part| (part.dtype(), part.dims())), axis)?;
    interleave(
        Output::new(first.dtype(), dims)?,
        parts,
        first.dims()[..axis].iter().product(),
    )
}

/// Cuts each part into `blocks` runs, and writes the first run of each, then the second, and so on.
fn interleave<'a>(
    mut output: Output,
    parts: impl Iterator<Item = &'a DynTensor> + Clone,
    blocks: usize,
) -> Result<DynTensor> {
    if blocks == 1 {
        output.copy_all(parts);
    } else if !output.is_empty() {
        for block in 0..blocks {
            for part in parts.clone() {
                let run = part.len() / blocks;
                output.copy(part, block * run..(block + 1) * run);
            }
        }
    }
    output.finish()
}

/// What a gather on axis 0 would take of the parts' concat, which is never made.
pub(crate) fn gather_joined(parts: [&DynTensor; 2], indices: &[usize]) -> Result<DynTensor> {
    let joined = concat_dims(parts.iter().map(|part| (part.dtype(), part.dims())), 0)?;
    super::check_indices(indices, joined[0])?;
    let (row, first_rows) = (parts[0].row_len(0), parts[0].dims()[0]);
    let mut output = Output::new(parts[0].dtype(), DimVec::replace(&joined, 0, indices.len()))?;
    for run in indices.chunk_by(|&index, &next| index + 1 == next && next != first_rows) {
        let (part, start) = run[0]
            .checked_sub(first_rows)
            .map_or((parts[0], run[0]), |start| (parts[1], start));
        output.copy(part, start * row..(start + run.len()) * row);
    }
    output.finish()
}
