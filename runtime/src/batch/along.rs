//! Joining, slicing and gathering by dim name.

use std::any::Any;
use std::ops::{Bound, RangeBounds};

use super::carriers::Carriers;
use super::join::concat_leaves;
use super::many::{Combine, Leaves, Sequences, combine, map_as_dim, same_shape};
use super::parts::cut;
use super::picks::Picks;
use crate::error::{Error, Result, bail};
use crate::field::{CustomBatcher, Field, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite};
use crate::spec::TensorShape;
use crate::tensor::{check_index, close_range, range_within};

/// Joins values along whichever axis carries the dim `name` in each tensor.
///
/// Tensors without that dim must be equal, and are kept. The name belongs to the outermost type that
/// declares it, and reaches nested types through `dims`. A `Vec` whose `len` is the name is joined too, and
/// the other `*_along` functions cut it.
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
    cut(
        value,
        &mut Along { name, wanted: Wanted::Range(range), padded },
        Carriers::new(name, T::__describe())?,
    )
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
    cut(
        value,
        &mut Along { name, wanted: Wanted::Indices(indices), padded: None },
        Carriers::new(name, T::__describe())?,
    )
}

struct ConcatAlong<'n>(&'n str);

impl<'n> Combine for ConcatAlong<'n> {
    type Scope = Carriers<'n>;

    fn leaves(&mut self, carriers: &Carriers<'n>, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        match carriers.axis(leaves.first.dims().len())? {
            Some(axis) => concat_leaves(leaves, axis),
            None => leaves.the_same(format_args!("a tensor without `{}` must be equal", self.0)),
        }
    }

    fn shapes(&mut self, _: &Carriers<'n>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        same_shape(shapes).cloned()
    }

    fn custom(
        &mut self,
        _: &Carriers<'n>,
        _: &CustomBatcher,
        _: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        Ok(None)
    }

    fn sequences(&self, carriers: &Carriers<'n>) -> Sequences {
        if carriers.is_length { Sequences::EndToEnd } else { Sequences::SideBySide }
    }
}

/// Takes some positions of the dim `name`.
struct Along<'n> {
    name: &'n str,
    wanted: Wanted<'n>,
    /// The size that the dim must have.
    padded: Option<usize>,
}

enum Wanted<'n> {
    Range((Bound<usize>, Bound<usize>)),
    Indices(&'n [usize]),
}

impl<'n> Along<'n> {
    /// The positions, where the dim has this size. They are not checked.
    fn picks(&self, size: usize) -> Picks<'n> {
        match self.wanted {
            Wanted::Range(range) => Picks::Range(close_range(range, size)),
            Wanted::Indices(indices) => Picks::Indices(indices),
        }
    }

    fn check_size(&self, size: usize) -> Result<()> {
        if let Some(padded) = self.padded.filter(|&padded| padded != size) {
            bail!(Shape, "expected `{}` to be {padded}, which it was padded to, found {size}", self.name);
        }
        Ok(())
    }

    fn naming(&self, what: &str, error: Error) -> Error {
        error.hint(format_args!("the {what} is `{}`", self.name))
    }
}

impl<'n> Rewrite for Along<'n> {
    type Scope = Carriers<'n>;

    fn leaf(&mut self, carriers: &Carriers<'n>, [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        leaf.along_each(carriers.axes(leaf.dims().len())?, |leaf, axis| {
            let size = leaf.dims()[axis];
            self.check_size(size)?;
            self.picks(size).take(leaf, axis).map_err(|error| self.naming("axis", error))
        })
    }

    fn item_count(&self, carriers: &Carriers<'n>, count: usize) -> Result<usize> {
        if !carriers.is_length {
            return Ok(count);
        }
        self.check_size(count)?;
        let in_bounds = match self.wanted {
            Wanted::Range(range) => range_within(range, count).map(drop),
            Wanted::Indices(indices) => indices.iter().try_for_each(|&index| check_index(index, count)),
        };
        in_bounds.map_err(|error| self.naming("length", error))?;
        Ok(self.picks(count).len())
    }

    fn item_position(&self, carriers: &Carriers<'n>, _: &dyn Read, index: usize) -> usize {
        // Only the end of a range depends on the size.
        if carriers.is_length { self.picks(0).get(index) } else { index }
    }

    fn check_map(&self, carriers: &Carriers<'n>) -> Result<()> {
        if carriers.is_length { Err(map_as_dim()) } else { Ok(()) }
    }
}
