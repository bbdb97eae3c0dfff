//! A rewrite whose new leaves come from a closure.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::error::Result;
use crate::field::{Field, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite, Scope, Step, rewrite};
use crate::path::Path;

/// Makes the leaf that `LeafInfo` describes from the leaf of each input.
struct Replace<Known, F>(F, PhantomData<Known>);

impl<Known: Scope, F, const N: usize> Rewrite<N> for Replace<Known, F>
where
    F: FnMut(&Known, [LeafRef<'_>; N], LeafInfo) -> Result<OwnedLeaf>,
{
    type Scope = Known;

    #[inline(always)]
    fn leaf(&mut self, known: &Known, leaves: [LeafRef<'_>; N], target: LeafInfo) -> Result<OwnedLeaf> {
        self.0(known, leaves, target)
    }
}

/// `known` is what `change` is told of each leaf's place: `()`, or an [`AtPath`].
#[inline(always)]
pub(super) fn replace_leaves<T: Field, Known: Scope, const N: usize>(
    inputs: [&dyn Read; N],
    known: Known,
    change: impl FnMut(&Known, [LeafRef<'_>; N], LeafInfo) -> Result<OwnedLeaf>,
) -> Result<T> {
    rewrite(inputs, &mut Replace(change, PhantomData), known)
}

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
        step.segment().into_iter().for_each(|segment| path.push(segment));
        Self { shared: self.shared, depth: path.depth() }
    }
}
