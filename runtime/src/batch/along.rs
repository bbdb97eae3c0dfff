//! Joining, slicing and gathering by dim name.

use std::any::Any;
use std::ops::{Bound, RangeBounds};

use super::join::concat_leaves;
use super::many::{Combine, Leaves, Sequences, combine, same_shape};
use super::pad::PaddedDim;
use super::parts::cut;
use super::picks::Picks;
use super::rows::check_entries_follow;
use crate::base::error::{Error, Result, bail};
use crate::field::{CustomBatcher, Field, LeafInfo, LeafRef, OwnedLeaf, Read, Rewrite, dim_map};
use crate::spec::{DimCursor, Relation, TensorShape, map_as_dim};
use crate::tensor::{check_index, close_range, no_items, range_within};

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
/// If the type declares no such name, a tensor carries it twice, an axis is computed from it, there are no
/// items, or they differ in anything but that dim.
pub fn concat_along<'a, T: Field>(name: &str, items: impl IntoIterator<Item = &'a T>) -> Result<T> {
    let mut items = items.into_iter().peekable();
    let root = root_for(name, *items.peek().ok_or_else(no_items)?)?;
    combine(items, &mut ConcatAlong(name), root)
}

/// A range along every axis that carries the dim `name`. Tensors without that dim are kept.
///
/// # Errors
///
/// If the type declares no such name, an axis is computed from it, the range is out of bounds, or the result
/// fails its type's checks.
pub fn slice_along<T: Field>(name: &str, value: &T, range: impl RangeBounds<usize>) -> Result<T> {
    let range = (range.start_bound().cloned(), range.end_bound().cloned());
    cut(
        value,
        &mut Along {
            name,
            wanted: Wanted::Range(range),
        },
        root_for(name, value)?,
    )
}

/// The positions that one item had, on a dim that was padded and on the axes that follow from it.
pub(super) fn unpad_item<T: Field>(
    name: &str,
    value: &T,
    dim: &PaddedDim,
    item: usize,
) -> Result<T> {
    cut(
        value,
        &mut Along {
            name,
            wanted: Wanted::Unpadded(dim, item),
        },
        root_for(name, value)?,
    )
}

/// Where a walk along the dim `name` starts, if it may cut the value.
pub(super) fn root_for<T: Field>(name: &str, value: &T) -> Result<DimCursor<'static>> {
    let map = dim_map::<T>();
    map.check_name(name)?;
    if map.has_loose_vecs() {
        check_entries_follow(name, value.__node(), map.root())?;
    }
    Ok(map.root())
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
/// As for [`slice_along`], and if an index is out of range.
pub fn gather_along<T: Field>(name: &str, value: &T, indices: &[usize]) -> Result<T> {
    cut(
        value,
        &mut Along {
            name,
            wanted: Wanted::Indices(indices),
        },
        root_for(name, value)?,
    )
}

struct ConcatAlong<'n>(&'n str);

impl Combine for ConcatAlong<'_> {
    type Scope = DimCursor<'static>;

    fn leaves(&mut self, at: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        match at.axis_named(self.0, leaves.first.dims().len())? {
            Some(axis) => concat_leaves(leaves, axis),
            None => leaves.the_same(format_args!("a tensor without `{}` must be equal", self.0)),
        }
    }

    fn shapes(&mut self, _: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape> {
        same_shape(shapes).cloned()
    }

    fn custom(
        &mut self,
        _: &Self::Scope,
        _: &CustomBatcher,
        _: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        Ok(None)
    }

    fn sequences(&self, at: &Self::Scope) -> Sequences {
        if matches!(at.is_length(self.0), Ok(true)) {
            Sequences::EndToEnd
        } else {
            Sequences::SideBySide
        }
    }

    fn check_container(&self, at: &Self::Scope) -> Result<()> {
        at.is_length(self.0).map(drop)
    }
}

/// Takes some positions of the dim `name`.
struct Along<'n> {
    name: &'n str,
    wanted: Wanted<'n>,
}

#[derive(Clone, Copy)]
enum Wanted<'n> {
    Range((Bound<usize>, Bound<usize>)),
    Indices(&'n [usize]),
    /// Those of one item.
    Unpadded(&'n PaddedDim, usize),
}

impl<'n> Along<'n> {
    /// The positions to take of `size`, which follows from the dim by `relation`. They are not checked.
    fn picks(&self, size: usize, relation: Relation) -> Result<Picks<'n>> {
        Ok(match self.wanted {
            Wanted::Range(range) => Picks::Range(close_range(range, size)),
            Wanted::Indices(indices) => Picks::Indices(indices),
            Wanted::Unpadded(dim, _) if relation.size_from(dim.size) != size => {
                let (name, found) = (self.name, relation.dim_from(size));
                bail!(
                    Shape,
                    "expected `{name}` to be {}, which it was padded to, found {found}",
                    dim.size
                )
            }
            Wanted::Unpadded(dim, item) => Picks::Range(dim.own_range(item, relation)),
        })
    }

    /// How the length of the container here follows from the dim.
    fn length_relation(&self, at: DimCursor<'_>) -> Result<Option<Relation>> {
        match self.wanted {
            Wanted::Unpadded(..) => at.length_following(self.name),
            _ => Ok(at.is_length(self.name)?.then_some(Relation::Same)),
        }
    }

    fn take(&self, leaf: LeafRef<'_>, (axis, relation): (usize, Relation)) -> Result<OwnedLeaf> {
        let picks = self.picks(leaf.dims()[axis], relation)?;
        picks
            .take(leaf, axis)
            .map_err(|error| self.naming("axis", error))
    }

    fn naming(&self, what: &str, error: Error) -> Error {
        error.hint(format_args!("the {what} is `{}`", self.name))
    }
}

impl Rewrite for Along<'_> {
    type Scope = DimCursor<'static>;

    fn leaf(
        &mut self,
        at: &Self::Scope,
        [leaf]: [LeafRef<'_>; 1],
        _: LeafInfo,
    ) -> Result<OwnedLeaf> {
        let rank = leaf.dims().len();
        let axes = match self.wanted {
            Wanted::Unpadded(..) => at.axes_following(self.name, rank)?,
            _ => at
                .axes_named(self.name, rank)?
                .into_iter()
                .map(|axis| (axis, Relation::Same))
                .collect(),
        };
        leaf.along_each(axes, |leaf, axis| self.take(leaf, axis))
    }

    fn item_count(&self, at: &Self::Scope, count: usize) -> Result<usize> {
        let Some(relation) = self.length_relation(*at)? else {
            return Ok(count);
        };
        let in_bounds = match self.wanted {
            Wanted::Range(range) => range_within(range, count).map(drop),
            Wanted::Indices(indices) => indices
                .iter()
                .try_for_each(|&index| check_index(index, count)),
            Wanted::Unpadded(..) => Ok(()),
        };
        in_bounds.map_err(|error| self.naming("length", error))?;
        Ok(self.picks(count, relation)?.len())
    }

    fn item_position(&self, at: &Self::Scope, items: &dyn Read, index: usize) -> usize {
        // `item_count` has given any error.
        let Ok(Some(relation)) = self.length_relation(*at) else {
            return index;
        };
        self.picks(items.__node().length().unwrap_or(0), relation)
            .map_or(index, |picks| picks.get(index))
    }

    fn check_map(&self, at: &Self::Scope) -> Result<()> {
        if self.length_relation(*at)?.is_some() {
            Err(map_as_dim())
        } else {
            Ok(())
        }
    }
}
