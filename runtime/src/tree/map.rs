//! Reading and replacing the leaves of one type.

use std::any::{Any, TypeId, type_name};

use super::elements::check_same_places;
use super::rewrite::{Paths, rewrite};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{Field, Leaf, LeafRef, OwnedLeaf, TypeInfo};
use crate::path::Path;
use crate::text::brief;

/// The leaves of type `L`, in the order of [`flatten`](super::flatten).
///
/// They are borrowed, so a backend's tensors keep their device and gradients. A ragged or sparse
/// tensor gives its values.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let value = (Tensor::from([1.5f32, 2.5]), Tensor::from([7i64]), vec![Tensor::scalar(0.5f32)]);
/// let floats = tree::leaves::<Tensor<f32>>(&value)?;
/// assert_eq!(floats.iter().map(|leaf| leaf.len()).sum::<usize>(), 3);
/// assert!(tree::leaves::<Tensor<f64>>(&value).is_err());
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If no value of this type could hold an `L`.
pub fn leaves<L: Leaf>(value: &impl Field) -> Result<Vec<&L>> {
    fn collect<T: Field, L: Leaf>(value: &T) -> Result<Vec<&L>> {
        let mut found = Vec::new();
        value.__node().try_leaves(&mut |leaf| {
            found.extend(leaf.dense_part().downcast::<L>());
            Ok(())
        })?;
        if found.is_empty() {
            check_can_hold::<T, L>()?;
        }
        Ok(found)
    }
    collect(value)
}

/// A copy of `value` with `change` applied to each leaf of type `L`. All else is kept.
///
/// Of a ragged or sparse tensor `change` sees the values, never the row splits or coordinates.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let value = (Tensor::from([1.0f32, 2.0]), Tensor::from([7i64]));
/// let halved = tree::map(&value, |leaf: &Tensor<f32>| leaf.map(|x| x / 2.0))?;
/// assert_eq!(halved, (Tensor::from([0.5, 1.0]), Tensor::from([7])));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If no `T` could hold an `L`, or the result fails its type's checks.
pub fn map<T: Field, L: Leaf>(value: &T, mut change: impl FnMut(&L) -> L) -> Result<T> {
    map_typed([value], Paths::Unused, |_, [leaf]| Ok(change(leaf)))
}

/// [`map`] over the leaves that two values have at the same path. Other leaves are those of `a`.
///
/// The dims of a pair are for `combine` to judge.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let (weights, gradients) = (vec![Tensor::scalar(1.0f32)], vec![Tensor::scalar(4.0f32)]);
/// let stepped = tree::zip_map(&weights, &gradients, |w: &Tensor<f32>, g| {
///     Tensor::scalar(w.as_slice()[0] - 0.125 * g.as_slice()[0])
/// })?;
/// assert_eq!(stepped, [Tensor::scalar(0.5)]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As `map`, and if the values differ in structure or statics, or a pair in its row splits or coordinates.
pub fn zip_map<T: Field, L: Leaf>(a: &T, b: &T, mut combine: impl FnMut(&L, &L) -> L) -> Result<T> {
    map_typed([a, b], Paths::Unused, |_, [a, b]| Ok(combine(a, b)))
}

/// [`map`] with a function that also gets the leaf's path, and may fail.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let value = vec![Tensor::from([4.0f32]), Tensor::from([-1.0f32])];
/// let roots = tree::try_map(&value, |path, leaf: &Tensor<f32>| -> Result<_, Box<dyn std::error::Error>> {
///     if leaf.as_slice().iter().any(|&x| x < 0.0) {
///         return Err(format!("{path} is negative").into());
///     }
///     Ok(leaf.map(|x| x.sqrt()))
/// });
/// assert_eq!(roots.unwrap_err().to_string(), "[1] is negative");
/// ```
///
/// # Errors
///
/// The first error of `change`, with the path added if it is this crate's; else as `map`.
pub fn try_map<T: Field, L: Leaf, E: From<Error> + 'static>(
    value: &T,
    mut change: impl FnMut(&Path, &L) -> Result<L, E>,
) -> Result<T, E> {
    let mut stash = Stash::new();
    let outcome = map_typed([value], Paths::Kept, |path, [leaf]| stash.hold(change(path, leaf)));
    stash.release(outcome)
}

/// [`zip_map`] with a function that also gets the leaves' path, and may fail.
///
/// # Errors
///
/// The first error of `combine`, with the path added if it is this crate's; else as `zip_map`.
pub fn try_zip_map<T: Field, L: Leaf, E: From<Error> + 'static>(
    a: &T,
    b: &T,
    mut combine: impl FnMut(&Path, &L, &L) -> Result<L, E>,
) -> Result<T, E> {
    let mut stash = Stash::new();
    let outcome = map_typed([a, b], Paths::Kept, |path, [a, b]| stash.hold(combine(path, a, b)));
    stash.release(outcome)
}

fn map_typed<T: Field, L: Leaf, const N: usize>(
    inputs: [&T; N],
    paths: Paths,
    mut change: impl FnMut(&Path, [&L; N]) -> Result<L>,
) -> Result<T> {
    let mut touched = false;
    let mapped = rewrite(inputs.map(T::__node), paths, &mut |path, leaves, _| {
        let Some(first) = leaves[0].dense_part().downcast::<L>() else { return Ok(leaves[0].duplicate()) };
        let mut typed = [first; N];
        for (slot, &other) in typed.iter_mut().zip(&leaves).skip(1) {
            check_same_places(leaves[0], other)?;
            // The inputs have one type, and so have their leaves at one path.
            *slot = other.dense_part().downcast().unwrap_or(first);
        }
        touched = true;
        replace_values(leaves[0], change(path, typed)?.__into_owned())
    })?;
    if !touched {
        check_can_hold::<T, L>()?;
    }
    Ok(mapped)
}

#[inline(always)]
pub(super) fn replace_values(leaf: LeafRef<'_>, values: OwnedLeaf) -> Result<OwnedLeaf> {
    if leaf.host.is_some() { Ok(values) } else { leaf.any.with_values(values) }
}

/// Keeps a caller's error while the walk, which knows only ours, unwinds.
pub(super) struct Stash<E>(Option<E>);

impl<E: From<Error> + 'static> Stash<E> {
    pub(super) fn new() -> Self {
        Self(None)
    }

    #[inline]
    pub(super) fn hold<R>(&mut self, outcome: Result<R, E>) -> Result<R> {
        outcome.map_err(|error| {
            self.0 = Some(error);
            // One of ours travels itself, and so gains its path.
            let ours = (&mut self.0 as &mut dyn Any).downcast_mut::<Option<Error>>().and_then(Option::take);
            ours.unwrap_or_else(|| Error::new(ErrorKind::Validation, "the function failed"))
        })
    }

    pub(super) fn release<R>(self, outcome: Result<R>) -> Result<R, E> {
        outcome.map_err(|error| self.0.unwrap_or_else(|| error.into()))
    }
}

fn check_can_hold<T: Field, L: Leaf>() -> Result<()> {
    let holds = |info| matches!(info, TypeInfo::Leaf(leaf) if (leaf.values)() == TypeId::of::<L>());
    if !T::__describe().any_within(holds) {
        let [value, leaf] = [type_name::<T>(), type_name::<L>()].map(short_name);
        bail!(
            Unsupported,
            "expected a type that can hold a `{leaf}`, found `{value}`; `leaves_dyn` and `map_dyn` see every leaf"
        );
    }
    Ok(())
}

/// `alloc::vec::Vec<extype::tensor::typed::Tensor<f32>>` as `Vec<Tensor<f32>>`.
fn short_name(name: &str) -> String {
    let words = name.split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    brief(words.filter_map(|word| word.rsplit("::").next()).collect::<String>())
}
