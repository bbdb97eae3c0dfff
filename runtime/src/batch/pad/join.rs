//! The walk that pads each tensor of the items, joins them, and records what it did.

use std::any::Any;

use super::padding::{Padded, Padding};
use super::place::Place;
use super::rules::Rules;
use crate::batch::RowUse;
use crate::batch::carriers::{Carriers, check_declared};
use crate::batch::join::{Concat, SHARED, Stack, concat_leaves, stack_foreign, stack_leaves};
use crate::batch::many::{Combine, Leaves, Sequences, combine};
use crate::error::{Error, ErrorKind, Result};
use crate::field::{CustomBatcher, Field, LeafRef, OwnedLeaf, Read, Scope, Step, TypeInfo, declared_spec};
use crate::path::Path;
use crate::scalar::Static;
use crate::spec::{Layout, TensorShape};
use crate::tensor::{self, DimVec, DynTensor, Output, Sides, element_count, no_items, pad_widths};
use crate::text::{brief, few};

pub(super) struct PadAndJoin<'a> {
    rules: Rules<'a>,
    fills: &'a [(String, Static)],
    /// Which of `fills` some tensor has taken.
    used_fills: Vec<bool>,
    padding: Padding,
}

impl<'a> PadAndJoin<'a> {
    pub(super) fn new(rules: Rules<'a>, fills: &'a [(String, Static)]) -> Self {
        Self { rules, fills, used_fills: vec![false; fills.len()], padding: Padding::of_items(0) }
    }

    pub(super) fn stack<T: Field>(mut self, items: Vec<&T>) -> Result<(T, Padding)> {
        let root = self.root(T::__describe())?;
        let first = items.first().ok_or_else(no_items)?.__node();
        self.padding = Padding::of_items(items.len());
        let batch = RowUse::PadAndStack.guard(first, combine(items, &mut self, root))?;
        self.finish(T::__describe()).map(|padding| (batch, padding))
    }

    pub(super) fn concat<T: Field>(mut self, batches: Vec<&T>) -> Result<(T, Padding)> {
        let root = self.root(T::__describe())?;
        let rows = batches.iter().enumerate().map(|(index, batch)| {
            RowUse::Concat.len(batch.__node()).map_err(|error| error.context(format_args!("item {index}")))
        });
        self.padding = Padding::of_batches(rows.collect::<Result<_>>()?)?;
        let batch = combine(batches, &mut self, root)?;
        self.finish(T::__describe()).map(|padding| (batch, padding))
    }

    fn root(&self, info: TypeInfo) -> Result<Place> {
        let root = Place::root(info);
        for name in self.rules.names().filter(|name| root.carriers_of(name).is_none()) {
            check_declared(name, info)?;
        }
        Ok(root)
    }

    /// Fails for a fill whose path names no tensor of the type. That of an absent tensor is no mistake.
    fn finish(self, info: TypeInfo) -> Result<Padding> {
        for ((text, _), _) in self.fills.iter().zip(self.used_fills).filter(|(_, is_used)| !is_used) {
            let paths: Vec<Path> =
                declared_spec(info).list_leaves().into_iter().map(|(path, _)| path).collect();
            if !paths.iter().any(|path| path.depth_of(text).is_some()) {
                let expected = format!("the path of a tensor to fill ({})", few(&paths));
                return Err(Error::mismatch(ErrorKind::Invalid, expected, format_args!("`{}`", brief(text))));
            }
        }
        Ok(self.padding)
    }

    /// The fill of the longest path that leads here, else the field's `pad`.
    fn fill_value(&mut self, place: &Place) -> Option<Static> {
        let mut longest = None;
        for (position, (text, value)) in self.fills.iter().enumerate() {
            let Some(depth) = place.path.depth_of(text) else { continue };
            self.used_fills[position] = true;
            if longest.is_none_or(|(longest, _)| depth >= longest) {
                longest = Some((depth, value));
            }
        }
        longest.map(|(_, value)| value.clone()).or_else(|| place.pad.map(|pad| pad()))
    }

    /// The axis of the result that is the rows, for items of this rank; `None` in a part that is kept whole.
    fn row_axis(&self, place: &Place, rank: usize) -> Result<Option<usize>> {
        if self.padding.joins_batches() { place.declared.rows.axis(rank) } else { place.declared.new_axis() }
    }

    /// Works out what the items' tensors here become.
    fn plan(&self, place: &Place, items: Vec<DimVec>, row_axis: usize) -> Result<Padded> {
        let own_row_axis = self.padding.joins_batches().then_some(row_axis);
        let (dims, sides) = self.rules.target(place, &items, own_row_axis)?;
        let names = place.named_axes(dims.len()).filter(|&(_, axis)| Some(axis) != own_row_axis).collect();
        Ok(Padded { path: place.path.clone(), dims, items, names, sides, row_axis })
    }

    fn join_ragged(&self, leaves: Leaves<'_, '_>, row_axis: usize) -> Result<OwnedLeaf> {
        if self.padding.joins_batches() {
            concat_leaves(leaves, row_axis)
        } else {
            stack_leaves(leaves, row_axis, None)
        }
    }

    fn join_padded(&self, leaves: Leaves<'_, '_>, part: &Padded, fill: &DynTensor) -> Result<OwnedLeaf> {
        let joins_batches = self.padding.joins_batches();
        if let Some(hosts) = leaves.hosts().filter(|_| part.row_axis == 0) {
            let output = Output::new(fill.dtype(), self.padding.batch_dims(part))?;
            return tensor::pad_each(output, hosts, (&part.dims, part.sides), joins_batches, fill)
                .map(OwnedLeaf::Host);
        }
        let padded = leaves
            .iter()
            .enumerate()
            .map(|(index, leaf)| pad_leaf(leaf, &self.padding.padded_dims(part, index), part.sides, fill));
        let padded = padded.collect::<Result<Vec<_>>>()?;
        let padded = padded.iter().map(|leaf| Ok(leaf.as_ref()?.any)).collect::<Result<Vec<_>>>()?;
        if joins_batches {
            padded[0].concatenated(&padded, part.row_axis)
        } else {
            stack_foreign(&padded, part.row_axis)
        }
    }
}

fn pad_leaf(leaf: LeafRef<'_>, dims: &[usize], sides: Sides, fill: &DynTensor) -> Result<OwnedLeaf> {
    if *leaf.dims() == *dims {
        return Ok(leaf.duplicate());
    }
    let mut widths = Vec::new();
    pad_widths(&leaf.dims(), dims, sides, &mut widths)?;
    leaf.any.padded(&widths, fill)
}

impl Combine for PadAndJoin<'_> {
    type Scope = Place;

    fn leaves(&mut self, place: &Place, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        let first = leaves.first;
        if !self.padding.joins_batches() {
            place.declared.check_rank_is_free(first)?;
        }
        let rank = first.dims().len();
        let has_name = |name: &str| place.axes_of(name, rank).is_ok_and(|axes| !axes.is_empty());
        let Some(row_axis) = self.row_axis(place, rank)? else {
            self.rules.refuse_if("a tensor that is kept whole", has_name)?;
            return leaves.the_same(SHARED);
        };
        if let Layout::Ragged(_) = first.layout() {
            self.rules.refuse_if("a ragged tensor", has_name)?;
            return self.join_ragged(leaves, row_axis);
        }
        let items = leaves.iter().map(|leaf| leaf.with_dims(DimVec::new)).collect();
        for (index, leaf) in leaves.iter().enumerate() {
            tensor::check_item_dtype(first.dtype(), leaf.dtype(), index)?;
        }
        let part = self.plan(place, items, row_axis)?;
        if first.layout() == Layout::Dense {
            element_count(&self.padding.batch_dims(&part))?;
        }
        let fill = DynTensor::padding(first.dtype(), self.fill_value(place).as_ref().map(Static::as_ref))?;
        let joined = self.join_padded(leaves, &part, &fill)?;
        self.padding.parts.push(part);
        Ok(joined)
    }

    fn shapes(&mut self, place: &Place, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let dims =
            |shape: &&TensorShape| shape.as_fully_defined().filter(|_| !shape.has_names()).map(DimVec::new);
        let items = shapes.iter().map(dims).collect::<Option<Vec<_>>>();
        let Some(items) = items.filter(|_| !place.declared.rows.is_whole()) else {
            return match self.padding.joins_batches() {
                true => Concat.shapes(&place.declared.rows, shapes),
                false => Stack(None).shapes(&place.declared, shapes),
            };
        };
        let part = self.plan(place, items, 0)?;
        let dims = self.padding.batch_dims(&part);
        element_count(&dims)?;
        self.padding.parts.push(part);
        Ok(TensorShape::exact(dims))
    }

    fn custom(
        &mut self,
        place: &Place,
        batcher: &CustomBatcher,
        items: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        if let Some(record) = items[0].__node().as_record().filter(|record| !record.fields().is_empty()) {
            let inside = place.enter(Step::Field(record, 0));
            let has_name = |name: &str| inside.carriers_of(name).is_some_and(Carriers::is_in_reach);
            self.rules.refuse_if("a `custom_batch` type", has_name)?;
        }
        match self.padding.joins_batches() {
            true => Concat.custom(&place.declared.rows, batcher, items),
            false => Stack(None).custom(&place.declared, batcher, items),
        }
    }

    fn sequences(&self, place: &Place) -> Sequences {
        match self.padding.joins_batches() {
            true => Concat.sequences(&place.declared.rows),
            false => Stack(None).sequences(&place.declared),
        }
    }

    fn check_container(&self, place: &Place) -> Result<()> {
        let has_name = |name: &str| place.carriers_of(name).is_some_and(|carriers| carriers.is_length);
        self.rules.refuse_if("the length of a `Vec` or a map", has_name)
    }
}
