//! Making one tensor from several: one output buffer, and one copy of each element.

use std::ops::Range;

use super::{DimVec, DynTensor, Output, Pool, same_dims, show_dims, wrong_dtype};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, bail};

/// How much padding goes before and after the elements, on one axis.
pub(crate) type Widths = (usize, usize);

#[cold]
pub(crate) fn no_items() -> Error {
    Error::new(ErrorKind::Invalid, "expected at least one item, found none")
}

/// Checks that item `index` can be joined to the first: they may differ only along `free_axis`.
#[inline]
pub(crate) fn check_alike(
    (first_dtype, first): (DType, &[usize]),
    (dtype, dims): (DType, &[usize]),
    index: usize,
    free_axis: Option<usize>,
) -> Result<()> {
    let fits = match free_axis {
        None => same_dims(first, dims),
        Some(free) => {
            first.len() == dims.len() && (0..dims.len()).all(|at| at == free || first[at] == dims[at])
        }
    };
    if dtype != first_dtype {
        bail!(DType, "item {index} has dtype {dtype}, but item 0 has {first_dtype}");
    }
    if !fits {
        let rule = free_axis.map_or(String::new(), |axis| format!("; only axis {axis} may differ"));
        bail!(Shape, "item {index} has shape {}, but item 0 has {}{rule}", show_dims(dims), show_dims(first));
    }
    Ok(())
}

/// Joins tensors of one shape along a new first axis.
#[inline]
pub(crate) fn stack<'a>(
    parts: impl Iterator<Item = &'a DynTensor> + Clone,
    mut pool: Option<&mut Pool>,
) -> Result<DynTensor> {
    let first = parts.clone().next().ok_or_else(no_items)?;
    let mut count = 0;
    for part in parts.clone() {
        if part.dtype() != first.dtype() || part.dim_vec() != first.dim_vec() {
            check_alike((first.dtype(), first.dims()), (part.dtype(), part.dims()), count, None)?;
        }
        count += 1;
    }
    let mut output =
        Output::from_pool(first.dtype(), DimVec::prepend(count, first.dims()), pool.as_deref_mut())?;
    output.copy_all(parts);
    output.finish().inspect(|stacked| pool.into_iter().for_each(|pool| pool.watch(stacked)))
}

/// The dims that joining tensors along `axis` gives, if they can be joined.
pub(crate) fn concat_dims<D: std::ops::Deref<Target = [usize]>>(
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
    let mut output = Output::new(first.dtype(), dims)?;
    let blocks: usize = first.dims()[..axis].iter().product();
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

/// Pads each tensor to `dims`, in front of its elements or behind them, and stacks the results.
pub(crate) fn pad_stack<'a>(
    parts: impl ExactSizeIterator<Item = &'a DynTensor>,
    dims: &[usize],
    in_front: bool,
    fill: &DynTensor,
) -> Result<DynTensor> {
    let mut output = Output::new(fill.dtype(), DimVec::prepend(parts.len(), dims))?;
    let mut widths = Vec::with_capacity(dims.len());
    for part in parts {
        pad_widths(part.dims(), dims, in_front, &mut widths)?;
        part.write_padded(&mut output, &widths, fill)?;
    }
    output.finish()
}

/// Sets `widths` to the padding that takes the dims `from` to the dims `to`.
pub(crate) fn pad_widths(
    from: &[usize],
    to: &[usize],
    in_front: bool,
    widths: &mut Vec<Widths>,
) -> Result<()> {
    if from.len() != to.len() || from.iter().zip(to).any(|(from, to)| from > to) {
        bail!(Shape, "expected a shape that pads to {}, found {}", show_dims(to), show_dims(from));
    }
    widths.clear();
    widths
        .extend(from.iter().zip(to).map(|(from, to)| if in_front { (to - from, 0) } else { (0, to - from) }));
    Ok(())
}

impl DynTensor {
    /// Surrounds the elements with `fill`, a scalar.
    pub(crate) fn pad(&self, widths: &[Widths], fill: &Self) -> Result<Self> {
        if widths.len() != self.dims().len() {
            bail!(Shape, "expected padding for {} axes, found it for {}", self.dims().len(), widths.len());
        }
        let padded =
            |axis: usize| self.dims()[axis].saturating_add(widths[axis].0).saturating_add(widths[axis].1);
        let mut output = Output::new(fill.dtype(), DimVec::from_fn(widths.len(), padded))?;
        self.write_padded(&mut output, widths, fill)?;
        output.finish()
    }

    fn write_padded(&self, output: &mut Output, widths: &[Widths], fill: &Self) -> Result<()> {
        if fill.dtype() != self.dtype() {
            return Err(wrong_dtype(fill.dtype(), self.dtype()));
        }
        if fill.len() != 1 {
            bail!(Shape, "expected one padding value, found shape {}", show_dims(fill.dims()));
        }
        output.pad(self.dims(), widths, fill, &mut |output, elements| output.copy(self, elements));
        Ok(())
    }
}

/// Appends some of a tensor's own elements, given by their row-major positions.
type Emit<'a> = &'a mut dyn FnMut(&mut Output, Range<usize>);

impl Output {
    /// Appends a tensor of shape `dims`, with `fill` around it.
    pub(crate) fn pad(&mut self, dims: &[usize], widths: &[Widths], fill: &DynTensor, emit: Emit<'_>) {
        if !self.is_empty() {
            self.pad_block(0, dims, widths, fill, emit);
        }
    }

    /// Appends the block of shape `dims` that begins at element `start`.
    fn pad_block(
        &mut self,
        start: usize,
        dims: &[usize],
        widths: &[Widths],
        fill: &DynTensor,
        emit: Emit<'_>,
    ) {
        let (Some((&rows, inner)), Some((&(before, after), inner_widths))) =
            (dims.split_first(), widths.split_first())
        else {
            return emit(self, start..start + 1);
        };
        let row: usize = inner.iter().product();
        let padded_row: usize = inner.iter().zip(inner_widths).map(|(size, (a, b))| size + a + b).product();
        self.fill(fill, before * padded_row);
        if padded_row == row {
            emit(self, start..start + rows * row);
        } else {
            (0..rows).for_each(|index| self.pad_block(start + index * row, inner, inner_widths, fill, emit));
        }
        self.fill(fill, after * padded_row);
    }
}
