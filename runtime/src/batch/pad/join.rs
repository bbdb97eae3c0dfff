//! The walk that pads each tensor of the items, joins them, and records what it did.

use std::any::Any;

use super::fills::Fills;
use super::padding::{Padded, Padding};
use super::rules::{AxisPads, PadRules, padded_dims};
use crate::base::error::Result;
use crate::base::path::Path;
use crate::base::scalar::OwnedStatic;
use crate::batch::join::{
    Concat, SHARED, Stack, check_rank_is_free, concat_leaves, stack_foreign, stack_leaves,
};
use crate::batch::many::{Combine, Leaves, Sequences, combine};
use crate::batch::rows::{check_item, len};
use crate::field::{CustomBatcher, Field, LeafRef, OwnedLeaf, Read, Scope, Step, dim_map};
use crate::spec::{DimCursor, Layout, Relation, TensorShape};
use crate::tensor::{self, DimVec, DynTensor, Output, Sides, element_count, no_items, pad_widths};

pub(super) struct PadAndJoin<'a> {
    rules: &'a PadRules,
    fills: Fills<'a>,
    padding: Padding,
}

/// What padding needs to know of one place in a value.
pub(super) struct PadScope {
    at: DimCursor<'static>,
    path: Path,
    /// The `pad` attribute that reaches here.
    pad: Option<fn() -> OwnedStatic>,
}

impl Scope for PadScope {
    fn enter(&self, step: Step<'_>) -> Self {
        let mut path = self.path.clone();
        step.segment()
            .into_iter()
            .for_each(|segment| path.push(segment));
        let pad = match step {
            Step::Field(record, index) => record.info.fields[record.variant][index].pad,
            _ => self.pad,
        };
        Self {
            at: self.at.enter(step),
            path,
            pad,
        }
    }
}

impl<'a> PadAndJoin<'a> {
    pub(super) fn new<T: Field>(
        rules: &'a PadRules,
        fills: &'a [(String, OwnedStatic)],
    ) -> Result<Self> {
        rules.check(dim_map::<T>())?;
        Ok(Self {
            rules,
            fills: Fills::new(fills),
            padding: Padding::of_items(0),
        })
    }

    pub(super) fn stack<T: Field>(mut self, items: Vec<&T>) -> Result<(T, Padding)> {
        check_item(*items.first().ok_or_else(no_items)?)?;
        self.padding = Padding::of_items(items.len());
        self.join(items)
    }

    pub(super) fn concat<T: Field>(mut self, batches: Vec<&T>) -> Result<(T, Padding)> {
        let rows = batches.iter().enumerate();
        let rows = rows.map(|(index, batch)| {
            len(*batch).map_err(|error| error.context(format_args!("item {index}")))
        });
        self.padding = Padding::of_batches(rows.collect::<Result<_>>()?)?;
        self.join(batches)
    }

    fn join<T: Field>(mut self, items: Vec<&T>) -> Result<(T, Padding)> {
        let at = dim_map::<T>().root();
        let batch = combine(
            items,
            &mut self,
            PadScope {
                at,
                path: Path::default(),
                pad: None,
            },
        )?;
        self.fills.check_used(T::__describe(), at, self.rules)?;
        Ok((batch, self.padding))
    }

    /// The axis of the result that is the rows, for items of this rank; `None` in a part that is kept whole.
    fn row_axis(&self, place: &PadScope, rank: usize) -> Result<Option<usize>> {
        if self.padding.joins_batches() {
            place.at.row_axis(rank)
        } else {
            place.at.stack_axis()
        }
    }

    /// Works out what the items' tensors here become, and how each axis is padded.
    fn plan(
        &self,
        place: &PadScope,
        items: Vec<DimVec>,
        row_axis: usize,
    ) -> Result<(Padded, AxisPads)> {
        let (rank, own_row_axis) = (
            items[0].len(),
            self.padding.joins_batches().then_some(row_axis),
        );
        let pads = self.rules.for_axes(place.at, rank, own_row_axis)?;
        let (dims, sides) = padded_dims(place.at, &pads, &items, own_row_axis)?;
        let sizes = place
            .at
            .axis_sizes(rank)
            .filter(|&(axis, _)| Some(axis) != own_row_axis);
        let names = sizes.flat_map(|(axis, size)| {
            size.names()
                .map(move |(name, relation)| (name, axis, relation))
        });
        let names = names
            .filter(|&(.., relation)| relation != Relation::Other)
            .collect();
        Ok((
            Padded {
                path: place.path.clone(),
                dims,
                items,
                names,
                sides,
                row_axis,
            },
            pads,
        ))
    }

    fn join_ragged(&self, leaves: Leaves<'_, '_>, row_axis: usize) -> Result<OwnedLeaf> {
        if self.padding.joins_batches() {
            concat_leaves(leaves, row_axis)
        } else {
            stack_leaves(leaves, row_axis, None)
        }
    }

    fn join_padded(
        &self,
        leaves: Leaves<'_, '_>,
        part: &Padded,
        fill: &DynTensor,
    ) -> Result<OwnedLeaf> {
        let joins_batches = self.padding.joins_batches();
        if let Some(hosts) = leaves.hosts().filter(|_| part.row_axis == 0) {
            let output = Output::new(fill.dtype(), self.padding.batch_dims(part))?;
            return tensor::pad_each(output, hosts, (&part.dims, part.sides), joins_batches, fill)
                .map(OwnedLeaf::Host);
        }
        let padded = leaves.iter().enumerate().map(|(index, leaf)| {
            pad_leaf(
                leaf,
                &self.padding.padded_dims(part, index),
                part.sides,
                fill,
            )
        });
        let padded = padded.collect::<Result<Vec<_>>>()?;
        let padded = padded
            .iter()
            .map(|leaf| Ok(leaf.as_ref()?.any))
            .collect::<Result<Vec<_>>>()?;
        if joins_batches {
            padded[0].concatenated(&padded, part.row_axis)
        } else {
            stack_foreign(&padded, part.row_axis)
        }
    }
}

fn pad_leaf(
    leaf: LeafRef<'_>,
    dims: &[usize],
    sides: Sides,
    fill: &DynTensor,
) -> Result<OwnedLeaf> {
    if *leaf.dims() == *dims {
        return Ok(leaf.duplicate());
    }
    let mut widths = Vec::new();
    pad_widths(&leaf.dims(), dims, sides, &mut widths)?;
    leaf.any.padded(&widths, fill)
}

impl Combine for PadAndJoin<'_> {
    type Scope = PadScope;

    fn leaves(&mut self, place: &PadScope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        let first = leaves.first;
        if !self.padding.joins_batches() {
            check_rank_is_free(first, place.at)?;
        }
        let rank = first.dims().len();
        let has_name = |name: &str| place.at.has_name(name);
        let Some(row_axis) = self.row_axis(place, rank)? else {
            self.rules
                .refuse_if("a tensor that is kept whole", has_name)?;
            return leaves.the_same(SHARED);
        };
        if let Layout::Ragged(_) = first.layout() {
            self.rules.refuse_if("a ragged tensor", has_name)?;
            return self.join_ragged(leaves, row_axis);
        }
        let items = leaves
            .iter()
            .map(|leaf| leaf.with_dims(DimVec::new))
            .collect();
        for (index, leaf) in leaves.iter().enumerate() {
            tensor::check_item_dtype(first.dtype(), leaf.dtype(), index)?;
        }
        let (part, pads) = self.plan(place, items, row_axis)?;
        if first.layout() == Layout::Dense {
            element_count(&self.padding.batch_dims(&part))?;
        }
        let is_padded = pads.iter().any(Option::is_some);
        let fill = is_padded
            .then(|| {
                self.fills
                    .take(&place.path)
                    .or_else(|| place.pad.map(|pad| pad()))
            })
            .flatten();
        let fill = DynTensor::padding(first.dtype(), fill.as_ref().map(OwnedStatic::as_ref))?;
        let joined = self.join_padded(leaves, &part, &fill)?;
        self.padding.parts.push(part);
        Ok(joined)
    }

    fn shapes(&mut self, place: &PadScope, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let dims = |shape: &&TensorShape| {
            shape
                .as_fully_defined()
                .filter(|_| !shape.has_names())
                .map(DimVec::new)
        };
        let items = shapes.iter().map(dims).collect::<Option<Vec<_>>>();
        let Some(items) = items.filter(|_| !place.at.is_whole()) else {
            return match self.padding.joins_batches() {
                true => Concat.shapes(&place.at, shapes),
                false => Stack(None).shapes(&place.at, shapes),
            };
        };
        let (part, _) = self.plan(place, items, 0)?;
        let dims = self.padding.batch_dims(&part);
        element_count(&dims)?;
        self.padding.parts.push(part);
        Ok(TensorShape::exact(dims))
    }

    fn custom(
        &mut self,
        place: &PadScope,
        batcher: &CustomBatcher,
        items: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        self.rules
            .refuse_if("a `custom_batch` type", |name| place.at.has_name(name))?;
        match self.padding.joins_batches() {
            true => Concat.custom(&place.at, batcher, items),
            false => Stack(None).custom(&place.at, batcher, items),
        }
    }

    fn sequences(&self, place: &PadScope) -> Sequences {
        match self.padding.joins_batches() {
            true => Concat.sequences(&place.at),
            false => Stack(None).sequences(&place.at),
        }
    }

    fn check_container(&self, place: &PadScope) -> Result<()> {
        let has_name = |name: &str| place.at.has_name(name);
        self.rules
            .refuse_if("the length of a `Vec` or a map", has_name)
    }
}
