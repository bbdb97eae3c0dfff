//! Adding and removing a leading axis on every tensor of a spec.

use super::{AnySpec, Labels, Layout, SpecNode, TensorShape, TensorSpec};
use crate::error::Result;

type Change<'a> = &'a dyn Fn(Layout, &TensorShape) -> Result<(Layout, TensorShape)>;

impl AnySpec {
    /// The caller checks that the declared patterns allow the result, as for `without_batch_axis`.
    pub(crate) fn with_batch_axis(&self, size: Option<usize>) -> Result<Self> {
        self.solved(Labels::None)?.change_shapes(&|layout, shape| {
            // Scalars have no rows that could make a ragged axis.
            let (Layout::Ragged(rank), false) = (layout, shape.rank() == Some(0)) else {
                return Ok((layout, shape.batched(size)?));
            };
            // Stacked ragged tensors may differ in their number of rows.
            Ok((Layout::Ragged(rank.map(|rank| rank + 1)), shape.with_first_size(None).batched(size)?))
        })
    }

    pub(crate) fn without_batch_axis(&self) -> Result<Self> {
        self.solved(Labels::None)?.change_shapes(&|layout, shape| match layout {
            Layout::Ragged(rank) => {
                Ok((Layout::Ragged(rank.map(|rank| rank.saturating_sub(1))), shape.unbatched()?))
            }
            _ => Ok((layout, shape.unbatched()?)),
        })
    }

    fn change_shapes(&self, change: Change<'_>) -> Result<Self> {
        match &self.0 {
            SpecNode::Leaf(layout, spec) => {
                let (layout, shape) = change(*layout, &spec.shape)?;
                Ok(Self(SpecNode::Leaf(layout, TensorSpec { shape, ..spec.clone() })))
            }
            SpecNode::Shape(shape) => Ok(Self(SpecNode::Shape(change(Layout::Dense, shape)?.1))),
            // Only the type's own code knows what its batches look like.
            SpecNode::Record(record) if record.declaration.custom_batch => Ok(self.with_dtypes_only()),
            _ => self.map_children(|_, child| child.change_shapes(change)),
        }
    }

    fn with_dtypes_only(&self) -> Self {
        Self(match &self.0 {
            SpecNode::Leaf(layout, spec) => {
                let layout = if let Layout::Ragged(_) = layout { Layout::Ragged(None) } else { *layout };
                SpecNode::Leaf(layout, spec.clone().with_shape(TensorShape::unknown()))
            }
            SpecNode::Shape(_) => SpecNode::Shape(TensorShape::unknown()),
            SpecNode::Static(ty, Some(_)) if *ty != crate::scalar::StaticType::Unit => {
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
