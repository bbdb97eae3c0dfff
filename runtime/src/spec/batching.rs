//! Adding and removing the rows of a spec, wherever its type has them.

use std::sync::Arc;

use super::{
    AnySpec, DimCursor, Join, Labels, Layout, SpecNode, SpecStep, TensorShape, TensorSpec,
};
use crate::base::error::Result;

/// A longer `Vec` of rows is given as one of any length. Its `len` still ties it to the tensors.
const MOST_LISTED_ENTRIES: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Change {
    /// A batch of this many items.
    Stack(Option<usize>),
    /// One of this many rows.
    Unstack(Option<usize>),
    /// A batch of no rows, from one of any number.
    Empty,
}

impl AnySpec {
    /// The spec of a batch. Here and in the next two functions, the caller checks that the
    /// declared patterns allow the result.
    pub(crate) fn with_batch_axis(&self, size: Option<usize>, at: DimCursor<'_>) -> Result<Self> {
        self.solved(Labels::None)?
            .change_rows(Change::Stack(size), at)
    }

    pub(crate) fn without_batch_axis(&self, at: DimCursor<'_>) -> Result<Self> {
        let solved = self.solved(Labels::None)?;
        let rows = solved.known_rows(at);
        solved.change_rows(Change::Unstack(rows), at)
    }

    pub(crate) fn without_rows(&self, at: DimCursor<'_>) -> Result<Self> {
        self.solved(Labels::None)?.change_rows(Change::Empty, at)
    }

    /// The number of rows, if some tensor's spec gives it.
    fn known_rows(&self, at: DimCursor<'_>) -> Option<usize> {
        let mut rows = match &self.0 {
            SpecNode::Record(record) if record.declaration.custom_batch => return None,
            SpecNode::Leaf(_, leaf) => leaf.shape.size_at(at.stack_axis().ok()??),
            _ => None,
        };
        self.for_each_child(|step, child| {
            rows = rows.or_else(|| child.known_rows(step.follow(at)))
        });
        rows
    }

    fn change_rows(&self, change: Change, at: DimCursor<'_>) -> Result<Self> {
        at.check_rows_by_type()?;
        Ok(Self(match &self.0 {
            _ if at.is_whole() => return Ok(self.clone()),
            SpecNode::Items(_) | SpecNode::Repeated(_) if at.has_entries() => {
                self.change_entries(change)?
            }
            SpecNode::Leaf(layout, spec) => {
                let (layout, shape) = change.leaf(*layout, &spec.shape, at)?;
                SpecNode::Leaf(
                    layout,
                    TensorSpec {
                        shape,
                        ..spec.clone()
                    },
                )
            }
            SpecNode::Shape(shape) => SpecNode::Shape(change.leaf(Layout::Dense, shape, at)?.1),
            // Only the type's own code knows what its batches look like.
            SpecNode::Record(record)
                if record.declaration.custom_batch && !matches!(change, Change::Empty) =>
            {
                return Ok(self.with_dtypes_only());
            }
            _ => {
                return self.map_children(|step, child| child.change_rows(change, step.follow(at)));
            }
        }))
    }

    /// The spec of a `Vec` that has an entry for each row.
    fn change_entries(&self, change: Change) -> Result<SpecNode> {
        let entries = self.elements();
        let count = matches!(self.0, SpecNode::Items(_)).then_some(entries.len());
        let repeated = |entries: &[Self], times| {
            SpecNode::Items(
                std::iter::repeat_n(entries, times)
                    .flatten()
                    .cloned()
                    .collect(),
            )
        };
        let fits = |times: usize| {
            count
                .and_then(|count| count.checked_mul(times))
                .is_some_and(|all| all <= MOST_LISTED_ENTRIES)
        };
        let Some((first, others)) = entries.split_first() else {
            return Ok(self.0.clone());
        };
        let any_entry = || {
            others
                .iter()
                .try_fold(first.clone(), |all, next| all.join(next, Join::Elements))
        };
        Ok(match (change, count) {
            (Change::Empty | Change::Stack(Some(0)), _) => SpecNode::Items([].into()),
            (Change::Stack(Some(items)), _) if fits(items) => repeated(entries, items),
            (Change::Unstack(Some(rows @ 1..)), Some(count)) => {
                repeated(&[any_entry()?], count / rows)
            }
            _ => SpecNode::Repeated(Arc::new(any_entry()?)),
        })
    }

    fn with_dtypes_only(&self) -> Self {
        Self(match &self.0 {
            SpecNode::Leaf(layout, spec) => {
                let layout = if let Layout::Ragged(_) = layout {
                    Layout::Ragged(None)
                } else {
                    *layout
                };
                SpecNode::Leaf(layout, spec.clone().with_shape(TensorShape::unknown()))
            }
            SpecNode::Shape(_) => SpecNode::Shape(TensorShape::unknown()),
            SpecNode::Static(ty, Some(_)) if *ty != crate::base::scalar::StaticType::Unit => {
                SpecNode::Static(*ty, None)
            }
            _ => {
                return self
                    .map_children(|_, child| Ok(child.with_dtypes_only()))
                    .unwrap_or_else(|_| self.clone());
            }
        })
    }
}

impl Change {
    /// The layout and the shape of one leaf after the change.
    fn leaf(
        self,
        layout: Layout,
        shape: &TensorShape,
        at: DimCursor<'_>,
    ) -> Result<(Layout, TensorShape)> {
        match self {
            Self::Stack(size) => stacked(layout, shape, at, size),
            Self::Unstack(_) => unstacked(layout, shape, at),
            Self::Empty => Ok((layout, emptied(shape, at)?)),
        }
    }
}

fn stacked(
    layout: Layout,
    shape: &TensorShape,
    at: DimCursor<'_>,
    size: Option<usize>,
) -> Result<(Layout, TensorShape)> {
    match (layout, at.stack_axis()?.unwrap_or(0)) {
        // Stacked ragged tensors may differ in their number of rows. Scalars have none.
        (Layout::Ragged(rank), 0) if shape.rank() != Some(0) => {
            let layout = Layout::Ragged(rank.map(|rank| rank + 1));
            Ok((layout, shape.with_first_size(None).batched(size)?))
        }
        (_, 0) => Ok((layout, shape.batched(size)?)),
        (_, axis) => Ok((layout, shape.with_new_axis(axis, size)?)),
    }
}

fn unstacked(
    layout: Layout,
    shape: &TensorShape,
    at: DimCursor<'_>,
) -> Result<(Layout, TensorShape)> {
    let is_by_name = at.has_rows_by_pattern();
    if is_by_name && let Some(rank) = shape.rank() {
        // This fails if no axis has the rows.
        at.row_axes(rank)?;
    }
    match (layout, at.stack_axis()?.unwrap_or(0)) {
        (Layout::Ragged(rank), 0) => {
            let layout = Layout::Ragged(rank.map(|rank| rank.saturating_sub(1)));
            Ok((layout, shape.unbatched()?))
        }
        (_, 0) if !is_by_name => Ok((layout, shape.unbatched()?)),
        (_, axis) => Ok((layout, shape.without_group_axis(axis))),
    }
}

fn emptied(shape: &TensorShape, at: DimCursor<'_>) -> Result<TensorShape> {
    let mut shape = shape.without_names();
    if !at.has_rows_by_pattern() {
        return shape.unbatched()?.batched(Some(0));
    }
    if let Some(rank) = shape.rank() {
        for axis in at.row_axes(rank)? {
            shape = shape.with_size(axis, Some(0));
        }
    }
    Ok(shape)
}

impl SpecStep<'_> {
    fn follow<'a>(self, at: DimCursor<'a>) -> DimCursor<'a> {
        match self {
            Self::Field { variant, index, .. } => at.field(variant, index),
            _ => at.content(),
        }
    }
}
