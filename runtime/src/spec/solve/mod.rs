//! Works out what a spec's dim names and declared patterns imply for its leaves.
//!
//! With `ids` and `mask` both declared `[batch @ .., seq]`, the leaves `[2, _]` and `[..]` become
//! `[2, seq]` twice, and the leaves `[3]` and `[4]` are a contradiction.
//!
//! `collect` turns each name into a variable and each pattern into a rule; `narrow` passes sizes
//! between leaves and variables until nothing changes; the leaves are then written back.

mod collect;
mod label;
mod lengths;
mod narrow;
mod system;

pub(crate) use self::system::Labels;
use self::system::{Conflict, NodeNumber, System};
use super::{AnySpec, SpecNode, TensorShape, TensorSpec};
use crate::base::error::Result;

impl AnySpec {
    /// The same set of values, with all that is implied written on the leaves.
    ///
    /// It fails only if no value fits.
    pub(crate) fn solved(&self, labels: Labels) -> Result<Self> {
        let mut system = System::collect(self, labels);
        if system.rules.is_empty() && system.lengths.is_empty() {
            return Ok(self.clone());
        }
        let conflict = system.narrow(|region| region == 0).err();
        system.label();
        WriteBack {
            shapes: system.leaves.into_iter(),
            conflict,
            next_node: 0,
        }
        .visit(self)
    }

    /// [`solved`](Self::solved) for callers that cannot fail. A contradictory spec stays as written.
    pub(crate) fn labelled(&self, labels: Labels) -> Self {
        self.solved(labels).unwrap_or_else(|_| self.clone())
    }

    /// Fails if no value fits, or if some optional part could never be present.
    pub(crate) fn check_feasible(&self) -> Result<()> {
        let mut system = System::collect(self, Labels::None);
        let Err(conflict) = system.narrow(|_| true) else {
            return Ok(());
        };
        // Writing back fails at the conflict's node, which gives the error its path.
        let shapes = system.leaves.into_iter();
        WriteBack {
            shapes,
            conflict: Some(conflict),
            next_node: 0,
        }
        .visit(self)
        .map(drop)
    }

    /// The spec of a struct's field, with the struct's names on it.
    pub(crate) fn field(&self, index: usize) -> Self {
        match self.labelled(Labels::Root).0 {
            SpecNode::Record(record) if record.variants.len() == 1 => {
                record.variants[0].1[index].clone()
            }
            other => Self(other),
        }
    }
}

/// Replaces the leaves' shapes in order. On reaching the node of `conflict` it fails, with the path.
struct WriteBack {
    shapes: std::vec::IntoIter<TensorShape>,
    conflict: Option<Conflict>,
    next_node: NodeNumber,
}

impl WriteBack {
    fn visit(&mut self, spec: &AnySpec) -> Result<AnySpec> {
        if let Some((_, error)) = self.conflict.take_if(|(node, _)| *node == self.next_node) {
            return Err(error);
        }
        self.next_node += 1;
        let SpecNode::Leaf(layout, leaf) = &spec.0 else {
            return spec.map_children(|_, child| self.visit(child));
        };
        let shape = self.shapes.next().unwrap_or_default();
        Ok(AnySpec(SpecNode::Leaf(
            *layout,
            TensorSpec {
                shape,
                ..leaf.clone()
            },
        )))
    }
}
