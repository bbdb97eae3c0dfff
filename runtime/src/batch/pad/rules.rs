//! The dims that the tensors at one place are padded to, and on which side.

use super::place::{Axes, Place};
use crate::batch::many::disagreement;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::tensor::{DimVec, Sides, show_dims};
use crate::text::brief;

/// How [`Padder::pad`](crate::Padder::pad) pads one dim: on which side, and to what length. By default that
/// is the length of the longest item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Pad {
    pub(crate) in_front: bool,
    pub(crate) length: Option<usize>,
    pub(super) multiple: Option<usize>,
}

impl Pad {
    /// Puts the padding before the elements.
    pub fn left() -> Self {
        Self { in_front: true, length: None, multiple: None }
    }

    /// Puts the padding after the elements.
    pub fn right() -> Self {
        Self { in_front: false, length: None, multiple: None }
    }

    /// Pads to this length. A longer item is an error: nothing is cut off.
    pub fn length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    /// Rounds the padded length up to a multiple of this, also one that `length` gives.
    pub fn multiple_of(self, multiple: usize) -> Self {
        Self { multiple: Some(multiple), ..self }
    }

    pub(crate) fn check(self) -> Result<()> {
        if self.multiple == Some(0) {
            bail!(Invalid, "expected a multiple of at least 1 to pad to, found 0");
        }
        Ok(())
    }

    /// The padded size of `axis`, on which the largest item has `largest`.
    fn size(self, items: &[DimVec], axis: usize, largest: usize) -> Result<usize> {
        if let Some(length) = self.length
            && let Some(index) = items.iter().position(|dims| dims[axis] > length)
        {
            let size = items[index][axis];
            bail!(
                Shape,
                "item {index} has {size} on axis {axis}, but the length to pad to is {length}; \
                 `batch::slice_along` truncates"
            );
        }
        Ok(self.size_from(largest))
    }

    /// The padded size, where no item is longer than `length` and the longest has `largest`.
    pub(crate) fn size_from(self, largest: usize) -> usize {
        let size = self.length.unwrap_or(largest);
        size.checked_next_multiple_of(self.multiple.unwrap_or(1)).unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Rules<'a> {
    /// Every axis is padded to its largest item, on one side. The lengths of `pad` are for the axes with
    /// these names or, without names, for the first free one.
    EveryAxis { pad: Pad, names: &'a [String] },
    /// These dims alone are padded.
    ByName(&'a [(String, Pad)]),
}

impl<'a> Rules<'a> {
    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        let (listed, with_pads): (&[String], &[(String, Pad)]) = match self {
            Self::EveryAxis { names, .. } => (names, &[]),
            Self::ByName(pads) => (&[], pads),
        };
        listed.iter().chain(with_pads.iter().map(|(name, _)| name)).map(String::as_str)
    }

    /// The dims that each item is padded to. If the items are batches, `row_axis` is left at its largest.
    pub(super) fn target(
        self,
        place: &Place,
        items: &[DimVec],
        row_axis: Option<usize>,
    ) -> Result<(DimVec, Sides)> {
        let mut dims = largest(items)?;
        let sides = match self {
            Self::EveryAxis { pad, names } => {
                if pad.length.or(pad.multiple).is_some() {
                    for axis in sequence_axes(place, names, items, row_axis)? {
                        dims[axis] = pad.size(items, axis, dims[axis])?;
                    }
                }
                Sides::all(pad.in_front)
            }
            Self::ByName(pads) => pad_by_name(pads, place, items, row_axis, &mut dims)?,
        };
        Ok((DimVec::new(&dims), sides))
    }

    /// Fails if a dim that `pad` names is on something that cannot be padded, which `what` describes.
    pub(super) fn refuse_if(self, what: &str, has_name: impl Fn(&str) -> bool) -> Result<()> {
        match self.names().find(|name| matches!(self, Self::ByName(_)) && has_name(name)) {
            Some(name) => bail!(Invalid, "`{}` cannot be padded, as {what} has it", brief(name)),
            None => Ok(()),
        }
    }
}

fn largest(items: &[DimVec]) -> Result<Vec<usize>> {
    let mut largest = items[0].to_vec();
    for (index, dims) in items.iter().enumerate() {
        if dims.len() != largest.len() {
            return Err(uneven(items, index).hint("padding needs one rank"));
        }
        largest.iter_mut().zip(dims.iter()).for_each(|(largest, &size)| *largest = size.max(*largest));
    }
    Ok(largest)
}

#[cold]
fn uneven(items: &[DimVec], index: usize) -> Error {
    let found = format!("shape {}", show_dims(&items[index]));
    disagreement(ErrorKind::Shape, index, found, show_dims(&items[0]))
}

fn first_uneven(items: &[DimVec], axis: usize) -> Option<usize> {
    items.iter().position(|dims| dims[axis] != items[0][axis])
}

fn axes_to_pad(place: &Place, name: &str, rank: usize, row_axis: Option<usize>) -> Result<Axes> {
    let axes = place.axes_of(name, rank)?;
    if row_axis.is_some_and(|rows| axes.contains(&rows)) {
        bail!(Invalid, "`{}` cannot be padded, as it is the rows that are joined", brief(name));
    }
    Ok(axes)
}

fn pad_by_name(
    pads: &[(String, Pad)],
    place: &Place,
    items: &[DimVec],
    row_axis: Option<usize>,
    dims: &mut [usize],
) -> Result<Sides> {
    let rank = dims.len();
    let mut sides = Sides::default();
    let mut may_differ = Axes::from_iter(row_axis);
    for (name, pad) in pads {
        for axis in axes_to_pad(place, name, rank, row_axis)? {
            if may_differ.contains(&axis) {
                bail!(Invalid, "expected one `pad` for axis {axis}, found it under two names");
            }
            dims[axis] = pad.size(items, axis, dims[axis])?;
            may_differ.push(axis);
            if pad.in_front {
                sides.put_in_front(axis);
            }
        }
    }
    for axis in (0..rank).filter(|axis| !may_differ.contains(axis)) {
        let Some(index) = first_uneven(items, axis) else { continue };
        let advice = match place.named_axes(rank).find(|&(_, own)| own == axis) {
            Some((name, _)) => format!("to pad axis {axis}, add `.pad({name:?}, Pad::right())`"),
            None => {
                format!("to pad axis {axis}, name it in the field's `shape`, and give that name to `pad`")
            }
        };
        return Err(uneven(items, index).hint(advice));
    }
    Ok(sides)
}

/// The axes that `length` and `multiple_of` apply to.
fn sequence_axes(place: &Place, names: &[String], items: &[DimVec], row_axis: Option<usize>) -> Result<Axes> {
    let rank = items[0].len();
    if !names.is_empty() {
        let named = names.iter().map(|name| axes_to_pad(place, name, rank, row_axis));
        return Ok(named.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
    }
    let axes = place.first_free_axes(rank, row_axis);
    let is_missed =
        |axis: usize| !axes.contains(&axis) && Some(axis) != row_axis && first_uneven(items, axis).is_some();
    match (axes.first(), place.named_axes(rank).find(|&(_, axis)| is_missed(axis))) {
        (Some(first), Some((name, _))) => bail!(
            Invalid,
            "the length would go on axis {first}, but the items differ on `{name}`; name the axis with `Padder::along`"
        ),
        _ => Ok(axes),
    }
}
