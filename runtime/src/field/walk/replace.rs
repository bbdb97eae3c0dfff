//! A rewrite whose new leaves come from a closure.

use std::marker::PhantomData;

use crate::base::error::Result;
use crate::field::{Field, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite, Scope, rewrite};

/// Makes the leaf that `LeafInfo` describes from the leaf of each input.
struct Replace<Known, F>(F, PhantomData<Known>);

impl<Known: Scope, F, const N: usize> Rewrite<N> for Replace<Known, F>
where
    F: FnMut(&Known, [LeafRef<'_>; N], LeafInfo) -> Result<OwnedLeaf>,
{
    type Scope = Known;

    #[inline(always)]
    fn leaf(
        &mut self,
        known: &Known,
        leaves: [LeafRef<'_>; N],
        target: LeafInfo,
    ) -> Result<OwnedLeaf> {
        self.0(known, leaves, target)
    }
}

/// `known` is what `change` is told of each leaf's place: `()` for nothing.
#[inline(always)]
pub(crate) fn replace_leaves<T: Field, Known: Scope, const N: usize>(
    inputs: [&dyn Read; N],
    known: Known,
    change: impl FnMut(&Known, [LeafRef<'_>; N], LeafInfo) -> Result<OwnedLeaf>,
) -> Result<T> {
    rewrite(inputs, &mut Replace(change, PhantomData), known)
}
