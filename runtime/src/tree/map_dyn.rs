//! Reading and replacing every leaf, whatever its type, as a [`DynTensor`].

use std::any::Any;
use std::cell::RefCell;
use std::mem::discriminant;

use super::elements::{on_host, values_position};
use super::map::Stash;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Path;
use crate::field::{AtPath, Field, LeafInfo, LeafRef, OwnedLeaf, Scope, replace_leaves};
use crate::spec::Layout;
use crate::tensor::DynTensor;

/// Every leaf as a [`DynTensor`], in order. Unlike [`flatten`](super::flatten), it gives only the values
/// of a ragged or sparse tensor.
///
/// # Errors
///
/// If a foreign leaf cannot be copied to the host.
pub fn leaves_dyn<T: Field>(value: &T) -> Result<Vec<DynTensor>> {
    let mut found = Vec::new();
    value
        .__erased()
        .try_leaves(&mut |&leaf| on_host(leaf).map(|tensor| found.push(tensor)))?;
    Ok(found)
}

/// [`map`](super::map) over every leaf, as a [`DynTensor`].
///
/// A foreign leaf goes to the host and back, so one with a gradient or on another device is refused.
///
/// # Errors
///
/// If a leaf would lose its gradient or its device, a new tensor does not suit its field's type, or the result fails its type's checks.
pub fn map_dyn<T: Field>(value: &T, mut change: impl FnMut(&DynTensor) -> DynTensor) -> Result<T> {
    map_hosted(value, (), |_, tensor| Ok(change(tensor)))
}

/// [`map_dyn`] with a function that also gets the leaf's path, and may fail.
///
/// # Errors
///
/// The first error of `change`, with the path added if it is this crate's; else as `map_dyn`.
pub fn try_map_dyn<T: Field, E: From<Error> + 'static>(
    value: &T,
    mut change: impl FnMut(&Path, &DynTensor) -> Result<DynTensor, E>,
) -> Result<T, E> {
    let mut stash = Stash::new();
    let outcome = convert(value, |path, tensor| stash.hold(change(path, tensor)));
    stash.release(outcome)
}

/// [`try_map_dyn`] into another type of the same structure, such as a `Model<f16>` from a `Model<f32>`.
///
/// ```
/// use extype::{DType, Element, ExtensionType, Tensor, f16, tree};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Scale<T: Element> {
///     factors: Tensor<T>,
/// }
///
/// let full = Scale::new(Tensor::from([0.5f32]))?;
/// let half: Scale<f16> = tree::convert(&full, |_, tensor| tensor.cast(DType::F16))?;
/// assert_eq!(half.factors().as_slice(), [f16::from_f32(0.5)]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As `try_map_dyn`, and if the two types differ in more than their own names and their tensor types.
pub fn convert<U: Field>(
    value: &impl Field,
    mut change: impl FnMut(&Path, &DynTensor) -> Result<DynTensor>,
) -> Result<U> {
    map_hosted(value, AtPath::root(&RefCell::default()), |at, tensor| {
        change(&at.path(), tensor)
    })
}

fn map_hosted<U: Field, Known: Scope>(
    value: &impl Field,
    known: Known,
    mut change: impl FnMut(&Known, &DynTensor) -> Result<DynTensor>,
) -> Result<U> {
    replace_leaves([value.__erased()], known, |known, [leaf], target| {
        let changed = match leaf.host {
            Some(host) => change(known, host),
            None => change(known, &for_the_host(leaf, target)?),
        };
        rebuilt(leaf, changed?, target)
    })
}

fn for_the_host(leaf: LeafRef<'_>, target: LeafInfo) -> Result<DynTensor> {
    const CALL: &str = "going through the host";
    const INSTEAD: &str = "`tree::map` or `tree::convert_leaves` on its own type";
    // To ask for one of our tensors is to ask for the host.
    match target.is_ours {
        true => leaf.refuse_gradient(CALL, INSTEAD)?,
        false => leaf.refuse_round_trip(CALL, INSTEAD)?,
    }
    on_host(leaf)
}

/// `leaf` with other elements, in a form that `target` can be built from.
#[inline]
pub(super) fn rebuilt(leaf: LeafRef<'_>, values: DynTensor, target: LeafInfo) -> Result<OwnedLeaf> {
    check_layout(leaf, target)?;
    let layout = leaf.layout();
    if layout == Layout::Dense || (leaf.any as &dyn Any).type_id() == (target.id)() {
        return leaf.any.with_values(OwnedLeaf::Host(values));
    }
    let mut parts = leaf.parts()?;
    parts[values_position(layout)] = values;
    Ok(OwnedLeaf::Parts(parts))
}

#[inline]
pub(super) fn check_layout(leaf: LeafRef<'_>, target: LeafInfo) -> Result<()> {
    if discriminant(&leaf.layout()) == discriminant(&target.layout) {
        return Ok(());
    }
    let expected = match target.layout {
        Layout::Dense => "a dense tensor",
        Layout::Ragged(_) => "a ragged tensor",
        Layout::Sparse => "a sparse tensor",
    };
    Err(Error::mismatch(ErrorKind::Structure, expected, leaf.spec()))
}
