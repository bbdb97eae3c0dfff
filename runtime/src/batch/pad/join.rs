//! The walk that pads each tensor of the items, joins them, and records what it did.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Deref;
use std::slice;

use super::column::ItemColumn;
use super::fills::Fills;
use super::padding::{Padded, Padding, known_dims};
use super::rules::{AxisPads, PadRules, padded_dims};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::OwnedStatic;
use crate::batch::dim::BatchDim;
use crate::batch::join::JoinAlong;
use crate::batch::many::{Combine, JoinScope, Sequences, combine};
use crate::field::{
    AtPath, CustomBatcher, Field, OwnedLeaf, Scope, Step, TypedLeaf, dim_map, hosts, lend_all,
    lost_step,
};
use crate::spec::{Layout, Relation, TensorShape};
use crate::tensor::{self, AllWidths, DimVec, DynTensor, Output, element_count, pad_widths};

/// Pads and joins the items, and completes `padding`, which says whether they are batches.
///
/// With `columns`, one item gives the structure, and they give the tensors of all, in the order of leaves.
pub(super) fn pad_and_join<T: Field>(
    rules: &PadRules,
    fills: &[(String, OwnedStatic)],
    items: Vec<&T>,
    columns: Option<&[ItemColumn<'_>]>,
    padding: Padding,
) -> Result<(T, Padding)> {
    let path = RefCell::default();
    let mut walk = PadAndJoin {
        rules,
        fills: Fills::new(fills),
        join: match padding.joins_batches() {
            true => JoinAlong::Dim(BatchDim::Rows),
            false => JoinAlong::NewAxis(None),
        },
        columns: columns.map(<[_]>::iter),
        padding,
    };
    // Unlike columns, items have passed their checks.
    let blame_fill = |error: Error| match (error.kind(), columns) {
        (ErrorKind::Validation, None) => {
            error.hint("if that is the padding, declare it as the field's `pad`")
        }
        _ => error,
    };
    let batch =
        combine(items, &mut walk, (AtPath::root(&path), DeclaredFill(None))).map_err(blame_fill)?;
    walk.fills
        .check_used(T::__describe(), dim_map::<T>().root(), rules)?;
    Ok((batch, walk.padding))
}

struct PadAndJoin<'a> {
    rules: &'a PadRules,
    fills: Fills<'a>,
    join: JoinAlong<'static>,
    columns: Option<slice::Iter<'a, ItemColumn<'a>>>,
    padding: Padding,
}

/// The `pad` attribute that reaches a place.
struct DeclaredFill(Option<fn() -> OwnedStatic>);

impl Scope for DeclaredFill {
    fn enter(&self, step: Step<'_>) -> Self {
        match step {
            Step::Field(record, index) => Self(record.info.fields[record.variant][index].pad),
            _ => Self(self.0),
        }
    }
}

impl PadAndJoin<'_> {
    /// Works out what the items' tensors here become, and how each axis is padded.
    fn plan(
        &self,
        (at, (path, _)): &JoinScope<Self>,
        items: Vec<DimVec>,
        row_axis: usize,
    ) -> Result<(Padded, AxisPads)> {
        let rank = items[0].len();
        let own_row_axis = self.padding.joins_batches().then_some(row_axis);
        let pads = self.rules.for_axes(*at, rank, own_row_axis)?;
        let (dims, sides) = padded_dims(*at, &pads, &items, own_row_axis)?;
        let mut names = smallvec::SmallVec::new();
        for (axis, size) in at
            .axis_sizes(rank)
            .filter(|&(axis, _)| Some(axis) != own_row_axis)
        {
            let followed = size.names().filter(|&(_, how)| how != Relation::Other);
            names.extend(followed.map(|(name, relation)| (name, axis, relation)));
        }
        let path = path.path().clone();
        Ok((
            Padded {
                path,
                dims,
                items,
                names,
                sides,
                row_axis,
            },
            pads,
        ))
    }

    /// Writes each item straight to its place in the batch.
    fn pad_on_host<'t, L: TypedLeaf>(
        &self,
        items: impl Iterator<Item = &'t DynTensor>,
        part: &Padded,
        fill: &DynTensor,
    ) -> Result<L> {
        let output = Output::new(fill.dtype(), self.padding.batch_dims(part))?;
        let are_batches = self.padding.joins_batches();
        let joined = tensor::pad_each(output, items, (&part.dims, part.sides), are_batches, fill)?;
        L::from_owned(OwnedLeaf::Host(joined))
    }

    fn join_padded<L: TypedLeaf>(
        &mut self,
        leaves: &[&L],
        part: &Padded,
        fill: &DynTensor,
    ) -> Result<L> {
        if part.row_axis == 0 {
            if let Some(hosts) = hosts(leaves) {
                return self.pad_on_host(hosts, part, fill);
            }
            if let Some(lent) = lend_all(leaves) {
                return self.pad_on_host(lent.iter().map(Deref::deref), part, fill);
            }
        }
        let mut widths = AllWidths::new();
        let padded = leaves.iter().enumerate().map(|(item, &leaf)| {
            let dims = self.padding.padded_dims(part, item);
            if *leaf.extent() == *dims {
                return Ok(leaf.clone());
            }
            pad_widths(&leaf.extent(), &dims, part.sides, &mut widths)?;
            leaf.padded(&widths, fill)
        });
        let padded = padded.collect::<Result<Vec<_>>>()?;
        self.join.join(&Vec::from_iter(&padded), part.row_axis)
    }
}

impl<'a> Combine for PadAndJoin<'a> {
    type Scope = (AtPath<'a>, DeclaredFill);

    fn leaves<L: TypedLeaf>(&mut self, place: &JoinScope<Self>, leaves: &[&L]) -> Result<L> {
        let (at, (path, declared)) = place;
        let layout = L::info().layout;
        let row_axis = match (self.join.axis(*at, leaves[0])?, layout) {
            (Some(axis), Layout::Dense | Layout::Sparse) => axis,
            (axis, _) => {
                let what = axis.map_or("a tensor that is kept whole", |_| "a ragged tensor");
                self.rules.refuse_names(what, *at)?;
                return self.join.leaves(&(*at, ()), leaves);
            }
        };
        let dtype = leaves[0].element_type();
        for (index, leaf) in leaves.iter().enumerate() {
            tensor::check_item_dtype(dtype, leaf.element_type(), index)?;
        }
        let columns = self.columns.as_mut();
        let column = columns
            .map(|rest| rest.next().ok_or_else(lost_step))
            .transpose()?;
        let items = match column {
            Some(column) => column.dims.clone(),
            None => Vec::from_iter(leaves.iter().map(|leaf| DimVec::new(&leaf.extent()))),
        };
        let (part, pads) = self.plan(place, items, row_axis)?;
        if layout == Layout::Dense {
            element_count(&self.padding.batch_dims(&part))?;
        }
        let mut fill = None;
        if pads.iter().any(Option::is_some) {
            fill = self
                .fills
                .take(&path.path())
                .or_else(|| Some(declared.0?()));
        }
        let fill = DynTensor::padding(dtype, fill.as_ref().map(OwnedStatic::as_ref))?;
        let joined = match column {
            Some(column) => {
                let output = Output::new(dtype, self.padding.batch_dims(&part))?;
                L::from_owned(OwnedLeaf::Host(column.write(
                    output,
                    (&part.dims, part.sides),
                    &fill,
                )?))?
            }
            None => self.join_padded(leaves, &part, &fill)?,
        };
        self.padding.parts.push(part);
        Ok(joined)
    }

    fn shapes(&mut self, place: &JoinScope<Self>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let items = shapes
            .iter()
            .map(|shape| known_dims(shape).map(DimVec::new));
        let Some(items) = items.collect::<Option<_>>().filter(|_| !place.0.is_whole()) else {
            return self.join.shapes(&(place.0, ()), shapes);
        };
        let (part, _) = self.plan(place, items, 0)?;
        let dims = self.padding.batch_dims(&part);
        element_count(&dims)?;
        self.padding.parts.push(part);
        Ok(TensorShape::exact(dims))
    }

    fn custom(
        &mut self,
        &(at, _): &JoinScope<Self>,
        batcher: &CustomBatcher,
        items: &[&dyn Any],
    ) -> Result<Option<Box<dyn Any>>> {
        self.rules.refuse_names("a `custom_batch` type", at)?;
        self.join.custom(&(at, ()), batcher, items)
    }

    fn sequences(&self, &(at, _): &JoinScope<Self>) -> Result<Sequences> {
        self.rules
            .refuse_names("the length of a `Vec` or a map", at)
            .map_err(|error| error.hint("only a tensor can be padded"))?;
        self.join.sequences(&(at, ()))
    }
}
