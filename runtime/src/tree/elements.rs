//! A leaf's elements, apart from the row splits or coordinates that place them.

use crate::base::error::{Result, bail};
use crate::field::LeafRef;
use crate::spec::Layout;
use crate::tensor::DynTensor;

/// Where the elements are among a leaf's parts.
pub(super) fn values_position(layout: Layout) -> usize {
    usize::from(layout == Layout::Sparse)
}

/// The elements on the host. Only a foreign leaf is copied.
#[inline]
pub(super) fn on_host(leaf: LeafRef<'_>) -> Result<DynTensor> {
    let leaf = leaf.dense_part();
    leaf.host
        .map_or_else(|| Ok(leaf.parts()?.swap_remove(0)), |host| Ok(host.clone()))
}

/// Checks that the values of two composites belong to the same places, so that they can be paired.
#[inline]
pub(super) fn check_same_places(a: LeafRef<'_>, b: LeafRef<'_>) -> Result<()> {
    let layout = a.layout();
    if layout == Layout::Dense {
        return Ok(());
    }
    let places = |leaf: LeafRef<'_>| {
        let mut parts = leaf.parts()?;
        parts.remove(values_position(layout));
        Result::<_>::Ok(parts)
    };
    if places(a)? != places(b)? {
        let what = if layout == Layout::Sparse {
            "coordinates and dense shape"
        } else {
            "row splits"
        };
        bail!(
            Shape,
            "expected the same {what} in both values, found others in the second"
        );
    }
    Ok(())
}
