//! Following the path during a rewrite.

use std::cell::RefCell;

use crate::base::path::Path;
use crate::field::{Scope, Step};

/// The scope that keeps the path. One path serves the whole walk, and a place knows how much of it is its own.
pub(super) struct AtPath<'a> {
    shared: &'a RefCell<Path>,
    depth: usize,
}

impl<'a> AtPath<'a> {
    pub(super) fn root(shared: &'a RefCell<Path>) -> Self {
        Self { shared, depth: 0 }
    }

    /// The path of the place that was entered last.
    pub(super) fn path(&self) -> std::cell::Ref<'a, Path> {
        self.shared.borrow()
    }
}

impl Scope for AtPath<'_> {
    fn enter(&self, step: Step<'_>) -> Self {
        let mut path = self.shared.borrow_mut();
        path.truncate(self.depth);
        step.segment()
            .into_iter()
            .for_each(|segment| path.push(segment));
        Self {
            shared: self.shared,
            depth: path.depth(),
        }
    }
}
