//! The dim names of a reader's row spec. A name ties axes together, which no one column can check.

use crate::base::error::Result;
use crate::field::{Fit, Node, exact_spec};
use crate::spec::{AnySpec, SpecNode};

/// A row spec that has dim names.
pub(super) struct NamedDims(AnySpec);

impl NamedDims {
    pub(super) fn of(spec: &AnySpec) -> Option<Self> {
        spec.any_within(&is_named_leaf).then(|| Self(spec.clone()))
    }

    /// Checks that each name has one size in the row. Its statics and structure stay free.
    pub(super) fn check(&self, row: Node<'_>) -> Result<()> {
        if self.0.admits(row, Fit::Certain) {
            return Ok(());
        }
        with_named_leaves(&exact_spec(row), &self.0)?
            .check_node(row)
            .map(drop)
    }
}

fn is_named_leaf(node: &SpecNode) -> bool {
    matches!(node, SpecNode::Leaf(_, leaf) if leaf.shape.has_names())
}

/// `row`, with each leaf of `spec` that has dim names in place of its own.
fn with_named_leaves(row: &AnySpec, spec: &AnySpec) -> Result<AnySpec> {
    if is_named_leaf(&spec.0) {
        return Ok(spec.clone());
    }
    row.map_children(|step, part| match spec.child(step) {
        Some(spec) => with_named_leaves(part, spec),
        None => Ok(part.clone()),
    })
}
