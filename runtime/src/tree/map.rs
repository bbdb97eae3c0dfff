//! Replacing the leaves of one type.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;

use super::elements::check_same_places;
use super::leaves::check_can_hold;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Path;
use crate::field::{AtPath, Field, Leaf, Read, Rewrite, Scope, TypedLeaf, lost_step, rewrite};

/// A copy of `value` with `change` applied to each leaf of type `L`. All else is kept.
///
/// Of a ragged or sparse tensor `change` sees the values, never the row splits or coordinates.
///
/// It is no error if the type could hold an `L` and this value has none, as with a `None` or an empty
/// `Vec`.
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
    let outcome = map_typed([value], AtPath::root(&path), |at, [leaf]| {
        stash.hold(change(&at.path(), leaf))
    });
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
    let outcome = map_typed([a, b], AtPath::root(&path), |at, [a, b]| {
        stash.hold(combine(&at.path(), a, b))
    });
    stash.release(outcome)
}

/// [`try_map`] from `N` values to `M`, such as an optimiser's step from weights, gradients and moments.
///
/// `change` is called once for each leaf of type `L`. Statics and other leaves are those of the first value.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let weights = vec![Tensor::scalar(1.0f32)];
/// let velocity = vec![Tensor::scalar(0.25f32)];
/// let [weights, velocity] = tree::map_many([&weights, &velocity], |_, [w, v]: [&Tensor<f32>; 2]| {
///     let speed = v.as_slice()[0];
///     Ok([w.map(|x| x + speed), v.map(|x| x / 2.0)])
/// })?;
/// assert_eq!(weights, [Tensor::scalar(1.25)]);
/// assert_eq!(velocity, [Tensor::scalar(0.125)]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// The first error of `change`, with the path added. Else as [`zip_map`], but statics may differ.
pub fn map_many<T: Field, L: Leaf, const N: usize, const M: usize>(
    values: [&T; N],
    mut change: impl FnMut(&Path, [&L; N]) -> Result<[L; M]>,
) -> Result<[T; M]> {
    const {
        assert!(
            N > 0 && M > 0,
            "`map_many` takes at least one value, and gives at least one"
        )
    };
    // The walk builds the first result. The leaves of the others wait here.
    let mut waiting: [VecDeque<L>; M] = std::array::from_fn(|_| VecDeque::new());
    let path = RefCell::default();
    let first = map_statics::<_, _, _, N, false>(values, AtPath::root(&path), |at, leaves| {
        for (queue, leaf) in waiting.iter_mut().zip(change(&at.path(), leaves)?) {
            queue.push_back(leaf);
        }
        waiting[0].pop_front().ok_or_else(lost_step)
    })?;
    let mut results = vec![first];
    for (index, queue) in waiting.iter_mut().enumerate().skip(1) {
        let result = map_typed([values[0]], (), |_, _| {
            queue.pop_front().ok_or_else(lost_step)
        });
        results.push(result.map_err(|error| error.context(format_args!("result {index}")))?);
    }
    results.try_into().map_err(|_| lost_step())
}

/// Applies `change` to the leaves of type `L`, and keeps the others.
struct MapTyped<Known, L, F, const COMPARES_STATICS: bool> {
    change: F,
    has_changed: bool,
    types: PhantomData<fn(Known, L)>,
}

impl<Known: Scope, L: Leaf, F, const N: usize, const COMPARES_STATICS: bool> Rewrite<N>
    for MapTyped<Known, L, F, COMPARES_STATICS>
where
    F: FnMut(&Known, [&L; N]) -> Result<L>,
{
    type Scope = Known;

    const COMPARES_STATICS: bool = COMPARES_STATICS;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf<Target: TypedLeaf>(&mut self, known: &Known, inputs: [&dyn Read; N]) -> Result<Target> {
        // The compiler knows both types, and keeps one branch.
        if (Target::info().values)() != TypeId::of::<L>() {
            return inputs[0].downcast().cloned();
        }
        self.has_changed = true;
        if TypeId::of::<Target>() != TypeId::of::<L>() {
            return map_values(inputs, |values| (self.change)(known, values));
        }
        let mut leaves = [inputs[0].downcast()?; N];
        for other in 1..N {
            leaves[other] = inputs[other].downcast()?;
        }
        let mut changed = Some((self.change)(known, leaves));
        let as_target = (&mut changed as &mut dyn Any)
            .downcast_mut()
            .and_then(Option::take);
        as_target.unwrap_or_else(|| Err(lost_step()))
    }
}

/// A ragged or sparse tensor with the values that `change` makes from those of the inputs.
fn map_values<Composite: TypedLeaf, L: Leaf, const N: usize>(
    inputs: [&dyn Read; N],
    change: impl FnOnce([&L; N]) -> Result<L>,
) -> Result<Composite> {
    let first = inputs[0].downcast::<Composite>()?.as_leaf();
    let mut values = [first.dense_part().downcast().ok_or_else(lost_step)?; N];
    for other in 1..N {
        let leaf = inputs[other].downcast::<Composite>()?.as_leaf();
        check_same_places(first, leaf)?;
        values[other] = leaf.dense_part().downcast().ok_or_else(lost_step)?;
    }
    Composite::from_owned(first.any.with_values(change(values)?.__into_owned())?)
}

#[inline]
fn map_typed<T: Field, L: Leaf, Known: Scope, const N: usize>(
    inputs: [&T; N],
    known: Known,
    change: impl FnMut(&Known, [&L; N]) -> Result<L>,
) -> Result<T> {
    map_statics::<_, _, _, N, true>(inputs, known, change)
}

/// [`map_typed`], with a choice of whether the inputs' statics must agree.
#[inline]
fn map_statics<T: Field, L: Leaf, Known: Scope, const N: usize, const COMPARES_STATICS: bool>(
    inputs: [&T; N],
    known: Known,
    change: impl FnMut(&Known, [&L; N]) -> Result<L>,
) -> Result<T> {
    let mut operation = MapTyped::<_, _, _, COMPARES_STATICS> {
        change,
        has_changed: false,
        types: PhantomData,
    };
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
            let ours = (&mut self.0 as &mut dyn Any)
                .downcast_mut::<Option<Error>>()
                .and_then(Option::take);
            ours.unwrap_or_else(|| Error::new(ErrorKind::Validation, "the function failed"))
        })
    }

    pub(super) fn release<R>(self, outcome: Result<R>) -> Result<R, E> {
        outcome.map_err(|error| self.0.unwrap_or_else(|| error.into()))
    }
}
