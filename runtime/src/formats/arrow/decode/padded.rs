//! Padding rows straight from their columns.
//!
//! Padding hides what is wrong with a row, such as a mask that is longer than its ids, so the checks
//! of the batch are not enough. But a row's own checks look only at its statics and its dims, unless
//! the type has rules on elements. So one row of each shape is built, and stands for all the others.

use std::collections::HashSet;

use smallvec::SmallVec;

use super::dtypes::OtherDtype;
use super::view::{ColumnView, Kind};
use super::{BoundTable, Decoder};
use crate::base::scalar::{OwnedStatic, StaticRef};
use crate::batch::pad::ItemColumn;
use crate::batch::{Padder, Padding};
use crate::field::{Field, Node, Order};

/// The most shapes that are remembered. A row of any other is built each time.
const MOST_SHAPES: usize = 1 << 16;

/// The rank and the dims of each tensor of a row.
type RowShape = SmallVec<[usize; 8]>;

#[derive(Default)]
pub(crate) struct ColumnPadder {
    /// Those of the last batch, with a bool for each `Option`.
    statics: Vec<OwnedStatic>,
    /// The shapes that a row with these statics is known to pass its checks with.
    good_shapes: HashSet<RowShape>,
    is_unsuited: bool,
}

impl ColumnPadder {
    /// What `padder` makes of the rows' values, of which there is at least one. `None` says that only
    /// those values can tell, and so does any fault, which they then report.
    pub(crate) fn pad<T: Field>(
        &mut self,
        decoder: &Decoder,
        padder: &Padder,
        rows: &[(&BoundTable, usize)],
    ) -> Option<(T, Padding)> {
        if self.is_unsuited {
            return None;
        }
        let build = |&(table, row): &(&BoundTable, usize)| decoder.row::<T>(table, row).ok();
        let first = build(&rows[0])?;
        self.is_unsuited = refuse_element_rules(first.__node()).is_err();
        if self.is_unsuited {
            return None;
        }
        let mut parts = RowParts {
            may_cast: decoder.other_dtype == OtherDtype::Cast,
            ..RowParts::default()
        };
        parts.collect(&Vec::from_iter(
            rows.iter().map(|&(table, row)| (&table.view, row)),
        ))?;
        if parts.statics != self.statics {
            self.statics = parts.statics;
            self.good_shapes.clear();
        }
        let mut shape = RowShape::new();
        for (index, row) in rows.iter().enumerate() {
            shape.clear();
            for dims in parts.tensors.iter().map(|column| column.dims(index)) {
                shape.push(dims.len());
                shape.extend(dims.iter().copied());
            }
            if !self.good_shapes.contains(&shape) {
                build(row)?;
                if self.good_shapes.len() < MOST_SHAPES {
                    self.good_shapes.insert(shape.clone());
                }
            }
        }
        padder
            .stack_columns(&first, rows.len(), &parts.tensors)
            .ok()
    }
}

/// Fails if the elements of a row may fail a check that those of its batch pass.
fn refuse_element_rules(node: Node<'_>) -> Result<(), ()> {
    if let Node::Record(record) = node {
        let declaration = record.declaration();
        let calls_code = declaration.own_sizes.iter().any(|size| size.contains('('));
        if calls_code || declaration.custom_batch || record.value.__has_rules_for_rows() {
            return Err(());
        }
    }
    node.try_children(Order::Any, |_, child| refuse_element_rules(child))
}

/// What some rows are made of, in the order of the type's leaves.
#[derive(Default)]
struct RowParts<'a> {
    may_cast: bool,
    tensors: Vec<ItemColumn<'a>>,
    statics: Vec<OwnedStatic>,
}

impl<'a> RowParts<'a> {
    /// Adds one column, of which each row has its own view. `None` if the rows disagree, or the
    /// column is of a kind that is joined by other rules than padding.
    fn collect(&mut self, rows: &[(&'a ColumnView, usize)]) -> Option<()> {
        let is_null = |&(view, row): &(&ColumnView, usize)| {
            view.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
        };
        let kind = &rows[0].0.kind;
        if let Kind::Option(_) = kind {
            let is_none = rows.iter().all(is_null);
            self.statics.push(StaticRef::Bool(is_none).into_owned());
            if is_none {
                let is_option = |(view, _): &(&ColumnView, _)| matches!(view.kind, Kind::Option(_));
                return rows.iter().all(is_option).then_some(());
            }
        }
        if rows.iter().any(is_null) {
            return None;
        }
        match kind {
            Kind::Nothing => Some(()),
            Kind::Option(_) => self.collect_inside(rows, |kind| match kind {
                Kind::Option(inner) => Some(inner),
                _ => None,
            }),
            Kind::Struct(members) => (0..members.len()).try_for_each(|index| {
                self.collect_inside(rows, |kind| match kind {
                    Kind::Struct(members) => members.get(index),
                    _ => None,
                })
            }),
            Kind::Static(_) => self.collect_static(rows),
            Kind::Tensor(_) => self.collect_tensor(rows),
            _ => None,
        }
    }

    fn collect_inside(
        &mut self,
        rows: &[(&'a ColumnView, usize)],
        child: impl Fn(&'a Kind) -> Option<&'a ColumnView>,
    ) -> Option<()> {
        let mut inside = Vec::with_capacity(rows.len());
        for &(view, row) in rows {
            inside.push((child(&view.kind)?, row));
        }
        self.collect(&inside)
    }

    fn collect_static(&mut self, rows: &[(&'a ColumnView, usize)]) -> Option<()> {
        let mut values = rows.iter().map(|&(view, row)| match &view.kind {
            Kind::Static(plain) => plain.scalar(row),
            _ => None,
        });
        let first = values.next()??;
        self.statics.push(first.into_owned());
        values.all(|value| value == Some(first)).then_some(())
    }

    fn collect_tensor(&mut self, rows: &[(&'a ColumnView, usize)]) -> Option<()> {
        let mut column = ItemColumn::with_capacity(rows.len());
        for &(view, row) in rows {
            match &view.kind {
                Kind::Tensor(tensor) if self.may_cast || tensor.dtype_mismatch.is_none() => {
                    tensor.lend(row, &mut column)?
                }
                _ => return None,
            }
        }
        self.tensors.push(column);
        Some(())
    }
}
