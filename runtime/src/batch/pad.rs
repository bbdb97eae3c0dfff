//! The walk that pads each tensor of the items, stacks them, and records what it did.

use std::any::Any;

use smallvec::SmallVec;

use super::RowUse;
use super::carriers::{Carriers, declared_names};
use super::join::{Declared, Stack, stack_leaves};
use super::many::{Combine, Leaves, combine, disagreement};
use super::padding::{Padded, Padding};
use crate::error::{ErrorKind, Result, bail};
use crate::field::Scope;
use crate::field::{CustomBatcher, Field, OwnedLeaf, Read, Step, lost_step};
use crate::path::Path;
use crate::scalar::Static;
use crate::spec::{Layout, TensorShape, Term};
use crate::tensor::{self, DimVec, DynTensor, element_count, no_items, pad_widths, show_dims};

/// What some axes are padded to, beyond their largest item.
pub(super) struct Lengths<'a> {
    pub(super) length: Option<usize>,
    pub(super) multiple: Option<usize>,
    pub(super) names: &'a [String],
}

pub(super) fn pad_and_stack<T: Field>(
    items: Vec<&T>,
    lengths: &Lengths<'_>,
    in_front: bool,
) -> Result<(T, Padding)> {
    let info = T::__describe();
    lengths.names.iter().try_for_each(|name| Carriers::new(name, info).map(drop))?;
    let carriers = declared_names(info).into_iter().map(Carriers::of_declared).collect();
    let place = Place { path: Path::default(), declared: Declared::default(), pad: None, carriers };
    let padding = Padding { items: items.len(), in_front, parts: Vec::new(), positions: Default::default() };
    let mut operation = PadStack { lengths, padding };
    let first = items.first().ok_or_else(no_items)?.__node();
    let batch = RowUse::PadAndStack.guard(first, combine(items, &mut operation, place))?;
    Ok((batch, operation.padding))
}

#[derive(Clone)]
struct Place {
    path: Path,
    declared: Declared,
    pad: Option<fn() -> Static>,
    /// One for each dim name of the type.
    carriers: Vec<Carriers<'static>>,
}

impl Scope for Place {
    fn enter(&self, step: Step<'_>) -> Self {
        Self {
            path: self.path.clone().with(step.segment(), |path| path.clone()),
            declared: self.declared.enter(step),
            pad: if let Step::Field(record, index) = step {
                record.info.fields[record.variant][index].pad
            } else {
                self.pad
            },
            carriers: self.carriers.iter().map(|carriers| carriers.enter(step)).collect(),
        }
    }
}

impl Place {
    /// The axes that `length` and `multiple_of` apply to.
    fn sequence_axes(&self, names: &[String], items: &[DimVec]) -> Result<SmallVec<[usize; 2]>> {
        let rank = items[0].len();
        if !names.is_empty() {
            let named =
                self.carriers.iter().filter(|carriers| names.iter().any(|name| name == carriers.name));
            let axes = named.map(|carriers| carriers.axes(rank)).collect::<Result<Vec<_>>>()?;
            return Ok(axes.into_iter().flatten().collect());
        }
        let axes = self.first_free_axes(rank);
        let is_uneven = |axis: usize| items.iter().any(|dims| dims[axis] != items[0][axis]);
        match (axes.first(), self.named_axes(rank).find(|(_, axis)| !axes.contains(axis) && is_uneven(*axis)))
        {
            (Some(first), Some((name, _))) => bail!(
                Invalid,
                "the length would go on axis {first}, but the items differ on `{name}`; name the axis with `Padder::along`"
            ),
            _ => Ok(axes),
        }
    }

    fn named_axes(&self, rank: usize) -> impl Iterator<Item = (&'static str, usize)> {
        // A `..` that covers no axis, or several, names none.
        self.carriers.iter().flat_map(move |carriers| {
            carriers.axes(rank).unwrap_or_default().into_iter().map(|axis| (carriers.name, axis))
        })
    }

    /// The first axis that the pattern does not fix, and the others with its name.
    fn first_free_axes(&self, rank: usize) -> SmallVec<[usize; 2]> {
        let mut terms = vec![&Term::Any; rank];
        if let Some((pattern, _)) = self.declared.0
            && let Some(spare) = pattern.spare_axes(rank)
        {
            pattern
                .axes
                .iter()
                .enumerate()
                .for_each(|(index, term)| terms[pattern.axis_of(index, spare)] = term);
        }
        let first = terms.iter().position(|term| matches!(term, Term::Any | Term::Slot(_)));
        let applies = |&axis: &usize| {
            first.is_some_and(|first| {
                axis == first || (*terms[first] != Term::Any && terms[axis] == terms[first])
            })
        };
        (0..rank).filter(applies).collect()
    }
}

struct PadStack<'n> {
    lengths: &'n Lengths<'n>,
    padding: Padding,
}

impl PadStack<'_> {
    /// The dims that every item is padded to.
    fn padded_dims(&self, place: &Place, items: &[DimVec]) -> Result<DimVec> {
        let mut padded = items[0].to_vec();
        for (index, dims) in items.iter().enumerate() {
            if dims.len() != padded.len() {
                let error = disagreement(
                    ErrorKind::Shape,
                    index,
                    format_args!("shape {}", show_dims(dims)),
                    show_dims(&items[0]),
                );
                return Err(error.hint("padding needs one rank"));
            }
            padded.iter_mut().zip(dims.iter()).for_each(|(largest, &size)| *largest = size.max(*largest));
        }
        let Lengths { length, multiple, names } = *self.lengths;
        for axis in
            if length.or(multiple).is_some() { place.sequence_axes(names, items)? } else { SmallVec::new() }
        {
            if let Some(length) = length
                && let Some(index) = items.iter().position(|dims| dims[axis] > length)
            {
                let size = items[index][axis];
                bail!(
                    Shape,
                    "item {index} has {size} on axis {axis}, but the length to pad to is {length}; `batch::slice_along` truncates"
                );
            }
            let size = length.unwrap_or(padded[axis]);
            padded[axis] = size.checked_next_multiple_of(multiple.unwrap_or(1)).unwrap_or(usize::MAX);
        }
        Ok(DimVec::new(&padded))
    }

    fn record(&mut self, place: &Place, dims: DimVec, items: Vec<DimVec>) {
        let names = place.named_axes(dims.len()).collect();
        self.padding.parts.push(Padded { path: place.path.clone(), dims, items, names });
    }

    fn pad_foreign(&self, leaves: Leaves<'_, '_>, dims: &[usize], fill: &DynTensor) -> Result<OwnedLeaf> {
        let mut widths = Vec::new();
        let padded = leaves.iter().map(|leaf| {
            pad_widths(&leaf.dims(), dims, self.padding.in_front, &mut widths)?;
            if *leaf.dims() == *dims {
                return Ok(None);
            }
            if let OwnedLeaf::Boxed(padded) = leaf.any.padded(&widths, fill)? {
                Ok(Some(padded))
            } else {
                Err(lost_step())
            }
        });
        let padded = padded.collect::<Result<Vec<_>>>()?;
        let items: Vec<_> = padded
            .iter()
            .zip(leaves.iter())
            .map(|(padded, leaf)| padded.as_deref().unwrap_or(leaf.any))
            .collect();
        items[0].stacked(&items)
    }
}

impl Combine for PadStack<'_> {
    type Scope = Place;

    fn leaves(&mut self, place: &Place, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        place.declared.check_room()?;
        let (dtype, layout) = (leaves.first.dtype(), leaves.first.layout());
        if let Layout::Ragged(_) = layout {
            return stack_leaves(leaves, None);
        }
        let items: Vec<_> = leaves.iter().map(|leaf| leaf.with_dims(DimVec::new)).collect();
        for (index, leaf) in leaves.iter().enumerate() {
            tensor::check_item_dtype(dtype, leaf.dtype(), index)?;
        }
        let dims = self.padded_dims(place, &items)?;
        if layout == Layout::Dense {
            element_count(&DimVec::prepend(items.len(), &dims))?;
        }
        let fill = DynTensor::padding(dtype, place.pad.map(|pad| pad()).as_ref().map(Static::as_ref))?;
        let stacked = match leaves.hosts() {
            Some(hosts) => OwnedLeaf::Host(tensor::pad_stack(hosts, &dims, self.padding.in_front, &fill)?),
            None => self.pad_foreign(leaves, &dims, &fill)?,
        };
        self.record(place, dims, items);
        Ok(stacked)
    }

    fn shapes(&mut self, place: &Place, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let dims =
            |shape: &&TensorShape| shape.as_fully_defined().filter(|_| !shape.has_names()).map(DimVec::new);
        let Some(items) = shapes.iter().map(dims).collect::<Option<Vec<_>>>() else {
            return Stack(None).shapes(&place.declared, shapes);
        };
        let dims = self.padded_dims(place, &items)?;
        element_count(&DimVec::prepend(items.len(), &dims))?;
        let stacked = TensorShape::exact(DimVec::prepend(items.len(), &dims));
        self.record(place, dims, items);
        Ok(stacked)
    }

    fn custom(&mut self, batcher: &CustomBatcher, items: &[&dyn Read]) -> Result<Option<Box<dyn Any>>> {
        Stack(None).custom(batcher, items)
    }
}
