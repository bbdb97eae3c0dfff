//! Joining, slicing and gathering by dim name.

use std::any::Any;
use std::ops::{Bound, RangeBounds};

use super::carriers::Carriers;
use super::join::concat_leaves;
use super::many::{Combine, Leaves, combine, same_shape};
use super::parts::cut;
use crate::error::{Result, bail};
use crate::field::{AnyLeaf, CustomBatcher, Field, LeafRef, OwnedLeaf, Read, lost_step};
use crate::field::{LeafInfo, Rewrite};
use crate::spec::TensorShape;
use crate::tensor::{axis_size, check_index, close_range};

/// Joins values along whichever axis carries the dim `name` in each tensor.
///
/// Tensors without that dim must be equal, and are kept. The name belongs to the outermost type that
/// declares it, and reaches nested types through `dims`.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Cache {
///     #[extype(shape = [heads, seq, 4])]
///     keys: Tensor<f32>,
///     #[extype(shape = [seq])]
///     positions: Tensor<i64>,
/// }
///
/// let past = Cache::new(Tensor::zeros([2, 0, 4])?, Tensor::zeros([0])?)?;
/// let new = Cache::new(Tensor::zeros([2, 3, 4])?, [0, 1, 2].into())?;
/// let grown = batch::concat_along("seq", [&past, &new])?;
/// assert_eq!(batch::slice_along("seq", &grown, 1..3)?.keys().dims(), [2, 2, 4]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the type declares no such name, a tensor carries it twice, there are no items, or they differ in
/// anything but that dim.
pub fn concat_along<'a, T: Field>(name: &str, items: impl IntoIterator<Item = &'a T>) -> Result<T> {
    combine(items, &mut ConcatAlong(name), Carriers::new(name, T::__describe())?)
}

/// A range along every axis that carries the dim `name`. Tensors without that dim are kept.
///
/// # Errors
///
/// If the type declares no such name, the range is out of bounds, or the result fails its type's checks.
pub fn slice_along<T: Field>(name: &str, value: &T, range: impl RangeBounds<usize>) -> Result<T> {
    slice_along_checked(name, value, range, None)
}

/// With `padded`, the dim must have that size.
pub(super) fn slice_along_checked<T: Field>(
    name: &str,
    value: &T,
    range: impl RangeBounds<usize>,
    padded: Option<usize>,
) -> Result<T> {
    let range = (range.start_bound().cloned(), range.end_bound().cloned());
    cut(value, &mut SliceAlong { name, range, padded }, Carriers::new(name, T::__describe())?)
}

/// The positions `indices`, in that order and with any repeats, along every axis that carries the dim
/// `name`. Tensors without that dim are kept.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Detections {
///     #[extype(shape = [n])]
///     scores: Tensor<f32>,
///     image_size: Tensor<u32>,
/// }
///
/// let all = Detections::new([0.7, 0.1, 0.9].into(), [480, 640].into())?;
/// let best = batch::gather_along("n", &all, &[2, 0])?;
/// assert_eq!(best, all.with_scores([0.9, 0.7].into())?);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the type declares no such name, an index is out of range, or the result fails its type's checks.
pub fn gather_along<T: Field>(name: &str, value: &T, indices: &[usize]) -> Result<T> {
    cut(value, &mut GatherAlong(name, indices), Carriers::new(name, T::__describe())?)
}

struct ConcatAlong<'n>(&'n str);

impl<'n> Combine for ConcatAlong<'n> {
    type Scope = Carriers<'n>;

    fn leaves(&mut self, carriers: &Carriers<'n>, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        let (name, first) = (self.0, leaves.first);
        match *carriers.axes(first.dims().len())? {
            [axis] => concat_leaves(leaves, axis),
            [] => match leaves.iter().position(|leaf| !is_kept(first, leaf)) {
                Some(index) => bail!(
                    Invalid,
                    "item {index} ({}) differs from item 0 ({}), but a tensor without `{name}` must be equal",
                    leaves.iter().nth(index).unwrap_or(first).spec(),
                    first.spec()
                ),
                None => Ok(first.duplicate()),
            },
            ref axes => {
                bail!(Unsupported, "expected `{name}` on one axis to join along, found it on {}", axes.len())
            }
        }
    }

    fn shapes(&mut self, _: &Carriers<'n>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        same_shape(shapes).cloned()
    }

    fn custom(&mut self, _: &CustomBatcher, _: &[&dyn Read]) -> Result<Option<Box<dyn Any>>> {
        Ok(None)
    }
}

/// Whether keeping `a` loses nothing of `b`. Unlike `==`, it holds for a NaN and its copy, and takes no
/// time for a tensor and its clone.
fn is_kept(a: LeafRef<'_>, b: LeafRef<'_>) -> bool {
    let same_bits = || match (a.parts(), b.parts()) {
        (Ok(ours), Ok(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| a.is_identical_to(b))
        }
        _ => false,
    };
    // Bits come first where they are at hand, and last where reading them is a copy.
    (a.host.is_some() && same_bits()) || a.equals(b) || (a.host.is_none() && same_bits())
}

struct SliceAlong<'n> {
    name: &'n str,
    range: (Bound<usize>, Bound<usize>),
    padded: Option<usize>,
}

impl<'n> Rewrite for SliceAlong<'n> {
    type Scope = Carriers<'n>;

    fn leaf(&mut self, carriers: &Carriers<'n>, [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        let axes = carriers.axes(leaf.dims().len())?;
        let Some((&first, others)) = axes.split_first() else { return Ok(leaf.duplicate()) };
        let (name, size) = (self.name, leaf.dims()[first]);
        if let Some(padded) = self.padded.filter(|&padded| padded != size) {
            bail!(Shape, "expected `{name}` to be {padded}, which it was padded to, found {size}");
        }
        let range_on = |axis: usize| close_range(self.range, leaf.dims()[axis]);
        let sliced = leaf
            .slice(first, range_on(first))
            .map_err(|error| error.hint(format_args!("the axis is `{name}`")))?;
        sliced.slice_each(others.iter().map(|&axis| (axis, range_on(axis))))
    }
}

struct GatherAlong<'n>(&'n str, &'n [usize]);

impl<'n> Rewrite for GatherAlong<'n> {
    type Scope = Carriers<'n>;

    fn leaf(&mut self, carriers: &Carriers<'n>, [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        let axes = carriers.axes(leaf.dims().len())?;
        let Some((&first, others)) = axes.split_first() else { return Ok(leaf.duplicate()) };
        let gathered = match leaf.host {
            Some(host) => host.gather_axis(first, self.1).map(OwnedLeaf::Host),
            None => gather_foreign(leaf.any, first, self.1),
        };
        let gathered = gathered.map_err(|error| error.hint(format_args!("the axis is `{}`", self.0)))?;
        others.iter().try_fold(gathered, |leaf, &axis| match leaf {
            OwnedLeaf::Host(host) => host.gather_axis(axis, self.1).map(OwnedLeaf::Host),
            OwnedLeaf::Boxed(any) => gather_foreign(&*any, axis, self.1),
            OwnedLeaf::Parts(_) => Err(lost_step()),
        })
    }
}

/// A leaf gathers on axis 0 only. On another, its own slices are joined, so that it stays on its device.
fn gather_foreign(leaf: &dyn AnyLeaf, axis: usize, indices: &[usize]) -> Result<OwnedLeaf> {
    if axis == 0 {
        return leaf.gathered(indices);
    }
    let size = axis_size(&leaf.extent(), axis)?;
    indices.iter().try_for_each(|&index| check_index(index, size))?;
    let runs = indices.chunk_by(|&index, &next| index + 1 == next);
    let parts = runs.map(|run| match leaf.sliced(axis, run[0]..run[0] + run.len())? {
        OwnedLeaf::Boxed(part) => Ok(part),
        _ => Err(lost_step()),
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    match parts.first() {
        Some(first) => first.concatenated(&parts.iter().map(|part| &**part).collect::<Vec<_>>(), axis),
        None => leaf.sliced(axis, 0..0),
    }
}
