//! Surrounding a tensor's elements with a fill.

use std::ops::Range;

use super::{DimVec, DynTensor, Output, same_dims, show_dims, wrong_dtype};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};

/// How much padding goes before and after the elements, on one axis.
pub(crate) type Widths = (usize, usize);

/// For each axis.
pub(crate) type AllWidths = smallvec::SmallVec<[Widths; 4]>;

/// The axes that are padded in front of their elements. The others are padded behind them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Sides(u64);

impl Sides {
    pub(crate) fn all(in_front: bool) -> Self {
        Self(if in_front { u64::MAX } else { 0 })
    }

    pub(crate) fn is_in_front(self, axis: usize) -> bool {
        self.0 >> axis.min(63) & 1 == 1
    }

    pub(crate) fn put_in_front(&mut self, axis: usize) {
        self.0 |= 1 << axis.min(63);
    }
}

/// Fills `output` with the parts, one after the other, each padded to `dims`. With `own_first_axis`, each
/// keeps its size on axis 0.
pub(crate) fn pad_each<'a>(
    mut output: Output,
    parts: impl Iterator<Item = &'a DynTensor>,
    (dims, sides): (&[usize], Sides),
    own_first_axis: bool,
    fill: &DynTensor,
) -> Result<DynTensor> {
    let mut widths = AllWidths::new();
    let (inner, all) = (
        dims.get(1..).unwrap_or_default(),
        dims.iter().product::<usize>(),
    );
    for part in parts {
        // Mostly only axis 0 differs, and then a part is one run.
        if !own_first_axis
            && part
                .dims()
                .split_first()
                .is_some_and(|(_, own)| same_dims(own, inner))
            && let Some(missing) = all.checked_sub(part.len())
        {
            let before = if sides.is_in_front(0) { missing } else { 0 };
            output.fill(fill, before);
            output.copy(part, 0..part.len());
            output.fill(fill, missing - before);
            continue;
        }
        pad_widths(part.dims(), dims, sides, &mut widths)?;
        if own_first_axis {
            widths[0] = (0, 0);
        }
        part.write_padded(&mut output, &widths, fill)?;
    }
    output.finish()
}

/// Sets `widths` to the padding that takes the dims `from` to the dims `to`.
#[inline]
pub(crate) fn pad_widths(
    from: &[usize],
    to: &[usize],
    sides: Sides,
    widths: &mut AllWidths,
) -> Result<()> {
    if from.len() != to.len() || from.iter().zip(to).any(|(from, to)| from > to) {
        bail!(
            Shape,
            "expected a shape that pads to {}, found {}",
            show_dims(to),
            show_dims(from)
        );
    }
    widths.clear();
    widths.extend((0..from.len()).map(|axis| {
        let width = to[axis] - from[axis];
        if sides.is_in_front(axis) {
            (width, 0)
        } else {
            (0, width)
        }
    }));
    Ok(())
}

pub(crate) fn padded_dims(dims: &[usize], widths: &[Widths]) -> Result<DimVec> {
    if widths.len() != dims.len() {
        bail!(
            Shape,
            "expected padding for {} axes, found it for {}",
            dims.len(),
            widths.len()
        );
    }
    Ok(DimVec::from_fn(dims.len(), |at| {
        dims[at]
            .saturating_add(widths[at].0)
            .saturating_add(widths[at].1)
    }))
}

/// Checks that `fill` is a scalar that can pad a tensor of `dtype`.
pub(crate) fn check_fill(fill: &DynTensor, dtype: DType) -> Result<()> {
    if fill.dtype() != dtype {
        return Err(wrong_dtype(dtype, fill.dtype()).context("the fill"));
    }
    if !fill.dims().is_empty() {
        bail!(
            Shape,
            "expected a scalar to fill with, found shape {}",
            show_dims(fill.dims())
        );
    }
    Ok(())
}

impl DynTensor {
    /// Surrounds the elements with `fill`, a scalar.
    pub(crate) fn pad(&self, widths: &[Widths], fill: &Self) -> Result<Self> {
        let mut output = Output::new(fill.dtype(), padded_dims(self.dims(), widths)?)?;
        self.write_padded(&mut output, widths, fill)?;
        output.finish()
    }

    fn write_padded(&self, output: &mut Output, widths: &[Widths], fill: &Self) -> Result<()> {
        check_fill(fill, self.dtype())?;
        output.pad(self.dims(), widths, fill, &mut |output, elements| {
            output.copy(self, elements)
        });
        Ok(())
    }
}

impl Output {
    /// Appends a tensor of shape `dims`, with `fill` around it. `emit` appends some of its own elements, given by
    /// their row-major positions.
    #[inline]
    pub(crate) fn pad(
        &mut self,
        dims: &[usize],
        widths: &[Widths],
        fill: &DynTensor,
        emit: &mut impl FnMut(&mut Self, Range<usize>),
    ) {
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
        emit: &mut impl FnMut(&mut Self, Range<usize>),
    ) {
        let (Some((&rows, inner)), Some((&(before, after), inner_widths))) =
            (dims.split_first(), widths.split_first())
        else {
            return emit(self, start..start + 1);
        };
        let row: usize = inner.iter().product();
        let padded_row: usize = inner
            .iter()
            .zip(inner_widths)
            .map(|(size, (a, b))| size + a + b)
            .product();
        self.fill(fill, before * padded_row);
        if padded_row == row {
            emit(self, start..start + rows * row);
        } else {
            (0..rows).for_each(|index| {
                self.pad_block(start + index * row, inner, inner_widths, fill, emit)
            });
        }
        self.fill(fill, after * padded_row);
    }
}
