//! Reading and replacing the leaves of one type.

use std::any::{Any, TypeId, type_name};
use std::cell::RefCell;
use std::marker::PhantomData;

use super::elements::check_same_places;
use super::replace::AtPath;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{
    Field, Leaf, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite, Scope, TypeInfo, lost_step, rewrite,
};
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
        value.__erased().try_leaves(&mut |leaf| {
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
    map_typed([value], (), |_, [leaf]| Ok(change(leaf)))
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
    map_typed([a, b], (), |_, [a, b]| Ok(combine(a, b)))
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
    let path = RefCell::default();
    let outcome = map_typed([value], AtPath::root(&path), |at, [leaf]| stash.hold(change(&at.path(), leaf)));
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
    let path = RefCell::default();
    let outcome = map_typed([a, b], AtPath::root(&path), |at, [a, b]| stash.hold(combine(&at.path(), a, b)));
    stash.release(outcome)
}

/// Applies `change` to the leaves of type `L`, and keeps the others.
struct MapTyped<Known, L, F> {
    change: F,
    has_changed: bool,
    types: PhantomData<fn(Known, L)>,
}

impl<Known: Scope, L: Leaf, F, const N: usize> Rewrite<N> for MapTyped<Known, L, F>
where
    F: FnMut(&Known, [&L; N]) -> Result<L>,
{
    type Scope = Known;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<Target: Leaf>(&mut self, known: &Known, inputs: [&dyn Read; N]) -> Result<Target> {
        // The compiler knows both types, and keeps one branch.
        if TypeId::of::<Target>() != TypeId::of::<L>() {
            return inputs[0].downcast().cloned();
        }
        let mut leaves = [inputs[0].downcast()?; N];
        for other in 1..N {
            leaves[other] = inputs[other].downcast()?;
        }
        self.has_changed = true;
        let mut changed = Some((self.change)(known, leaves));
        let as_target = (&mut changed as &mut dyn Any).downcast_mut().and_then(Option::take);
        as_target.unwrap_or_else(|| Err(lost_step()))
    }

    /// For a ragged or sparse tensor.
    fn leaf(&mut self, known: &Known, leaves: [LeafRef<'_>; N], _: LeafInfo) -> Result<OwnedLeaf> {
        let Some(first) = leaves[0].dense_part().downcast::<L>() else { return Ok(leaves[0].duplicate()) };
        let mut values = [first; N];
        for other in 1..N {
            check_same_places(leaves[0], leaves[other])?;
            values[other] = leaves[other].dense_part().downcast().ok_or_else(lost_step)?;
        }
        self.has_changed = true;
        leaves[0].any.with_values((self.change)(known, values)?.__into_owned())
    }
}

#[inline]
fn map_typed<T: Field, L: Leaf, Known: Scope, const N: usize>(
    inputs: [&T; N],
    known: Known,
    change: impl FnMut(&Known, [&L; N]) -> Result<L>,
) -> Result<T> {
    let mut operation = MapTyped { change, has_changed: false, types: PhantomData };
    let mut mapped = rewrite(inputs.map(T::__erased), &mut operation, known);
    // Not `?`, which would move the whole value twice more.
    if !operation.has_changed
        && mapped.is_ok()
        && let Err(error) = check_can_hold::<T, L>()
    {
        mapped = Err(error);
    }
    mapped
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
