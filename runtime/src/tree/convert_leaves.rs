//! A value as another type of the same structure, leaf by leaf and on the leaves' own devices.

use std::any::{Any, TypeId, type_name};
use std::cell::RefCell;

use super::leaves::{check_can_hold, short_name};
use super::map_dyn::{check_layout, rebuilt};
use crate::base::error::{Result, bail};
use crate::base::path::Path;
use crate::field::{AtPath, Field, Leaf, LeafInfo, LeafRef, OwnedLeaf, replace_leaves};
use crate::spec::Layout;
use crate::tensor::DynTensor;

/// The value as another type of the same structure, with each leaf of type `A` turned into a `B`.
///
/// Unlike [`convert`](super::convert), it takes nothing through the host. `A` can be [`DynTensor`], which
/// then stands for our tensors of every element type. One of our tensors, whether `change` gave it or never
/// saw it, becomes any leaf type through [`Leaf::from_dyn`]. Other leaves keep their type.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let counts = (Tensor::from([1u8, 2]), Tensor::from([true]));
/// let scaled: (Tensor<f32>, Tensor<bool>) =
///     tree::convert_leaves(&counts, |_, leaf: &Tensor<u8>| Ok(leaf.map(|&x| f32::from(x) / 2.0)))?;
/// assert_eq!(scaled, (Tensor::from([0.5, 1.0]), Tensor::from([true])));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// The first error of `change`, with the path added. Also if the value could hold no `A`, a leaf does not suit
/// its place in `U`, the two types differ in their fields or variants, or the result fails its checks.
pub fn convert_leaves<U: Field, A: Leaf, B: Leaf>(
    value: &impl Field,
    change: impl FnMut(&Path, &A) -> Result<B>,
) -> Result<U> {
    convert(value, change)
}

fn convert<T: Field, U: Field, A: Leaf, B: Leaf>(
    value: &T,
    mut change: impl FnMut(&Path, &A) -> Result<B>,
) -> Result<U> {
    let mut has_changed = false;
    let path = RefCell::default();
    let converted = replace_leaves(
        [value.__erased()],
        AtPath::root(&path),
        |at, [leaf], target| {
            let Some(input) = as_input::<A>(leaf.dense_part()) else {
                return kept::<A>(leaf, target);
            };
            has_changed = true;
            match change(&at.path(), input)?.__into_owned() {
                OwnedLeaf::Host(values) => rebuilt(leaf, values, target),
                foreign => placed::<B>(leaf, foreign, target),
            }
        },
    )?;
    if !has_changed && TypeId::of::<A>() != TypeId::of::<DynTensor>() {
        check_can_hold::<T, A>()?;
    }
    Ok(converted)
}

fn as_input<A: Leaf>(leaf: LeafRef<'_>) -> Option<&A> {
    leaf.downcast()
        .or_else(|| (leaf.host? as &dyn Any).downcast_ref())
}

/// A leaf that is no `A`.
fn kept<A>(leaf: LeafRef<'_>, target: LeafInfo) -> Result<OwnedLeaf> {
    if let Some(values) = leaf.dense_part().host {
        return rebuilt(leaf, values.clone(), target);
    }
    if (leaf.any as &dyn Any).type_id() != (target.id)() {
        let input = short_name(type_name::<A>());
        bail!(
            Structure,
            "expected a `{input}` to convert, or a leaf that keeps its type, found another tensor ({}); \
             `tree::convert` takes every leaf through the host",
            leaf.spec()
        );
    }
    Ok(leaf.duplicate())
}

/// A `B` that is not one of our tensors, in the place of `leaf`.
fn placed<B: Leaf>(leaf: LeafRef<'_>, foreign: OwnedLeaf, target: LeafInfo) -> Result<OwnedLeaf> {
    check_layout(leaf, target)?;
    if target.layout != Layout::Dense || TypeId::of::<B>() != (target.id)() {
        let output = short_name(type_name::<B>());
        bail!(
            Structure,
            "expected a field of type `{output}`, which the function gives, found one of another type"
        );
    }
    Ok(foreign)
}
