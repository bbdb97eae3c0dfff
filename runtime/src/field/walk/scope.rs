//! What a walk knows of the place where it is.

use std::cell::{Ref, RefCell};

use super::node::{Node, Order, Step};
use crate::base::error::Result;
use crate::base::path::Path;
use crate::spec::DimCursor;

/// What an operation needs to know of a place: `()` for nothing.
pub(crate) trait Scope: Sized {
    /// Whether it reads the names of fields. If not, a step may be that of any type of one structure.
    const READS_NAMES: bool = false;

    fn enter(&self, step: Step<'_>) -> Self;
}

impl Scope for () {
    #[inline(always)]
    fn enter(&self, _: Step<'_>) {}
}

impl<A: Scope, B: Scope> Scope for (A, B) {
    const READS_NAMES: bool = A::READS_NAMES || B::READS_NAMES;

    #[inline]
    fn enter(&self, step: Step<'_>) -> Self {
        (self.0.enter(step), self.1.enter(step))
    }
}

impl Scope for DimCursor<'_> {
    #[inline(always)]
    fn enter(&self, step: Step<'_>) -> Self {
        match step {
            Step::Field(record, index) => self.field(record.variant, index),
            Step::Index(_) | Step::Key(_) | Step::Inner => self.content(),
        }
    }
}

/// The scope that keeps the path. One path serves the whole walk, and a place knows how much of it
/// is its own.
pub(crate) struct AtPath<'a> {
    shared: &'a RefCell<Path>,
    depth: usize,
}

impl<'a> AtPath<'a> {
    pub(crate) fn root(shared: &'a RefCell<Path>) -> Self {
        Self { shared, depth: 0 }
    }

    /// The path of the place that was entered last.
    pub(crate) fn path(&self) -> Ref<'a, Path> {
        self.shared.borrow()
    }
}

impl Scope for AtPath<'_> {
    const READS_NAMES: bool = true;

    fn enter(&self, step: Step<'_>) -> Self {
        let mut path = self.shared.borrow_mut();
        path.truncate(self.depth);
        if let Some(segment) = step.segment() {
            path.push(segment);
        }
        Self {
            shared: self.shared,
            depth: path.depth(),
        }
    }
}

/// Whether a walk goes on to the children of a node.
#[derive(PartialEq)]
pub(crate) enum Below {
    Visit,
    Skip,
}

impl<'a> Node<'a> {
    /// Visits this node and those below it, parents first and in the order of leaves. An error gains
    /// its path.
    pub(crate) fn try_walk<S: Scope>(
        self,
        at: &S,
        each: &mut impl FnMut(Self, &S) -> Result<Below>,
    ) -> Result<()> {
        if each(self, at)? == Below::Skip {
            return Ok(());
        }
        self.try_children(Order::ByKey, |step, child| {
            let visited = child.try_walk(&at.enter(step), each);
            visited.map_err(|error| step.locate(error))
        })
    }

    /// Visits each leaf, with its path.
    pub(crate) fn for_each_leaf(self, mut each: impl FnMut(&Path, super::LeafRef<'a>)) {
        let path = RefCell::default();
        // No visit fails.
        let _ = self.try_walk(&AtPath::root(&path), &mut |node, at| {
            if let Node::Leaf(leaf) = node {
                each(&at.path(), leaf);
            }
            Ok(Below::Visit)
        });
    }
}
