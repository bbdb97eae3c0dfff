//! Joining, slicing and gathering by dim name.

use std::ops::{Bound, Range, RangeBounds};

use super::dim::BatchDim;
use super::join::JoinAlong;
use super::many::combine;
use super::picks::{Picks, along_each, cut};
use super::rows::check_entries_follow;
use crate::base::error::{Error, Result, bail};
use crate::field::{Field, Read, Rewrite, Step, TypedLeaf, dim_map, rewrite};
use crate::spec::{DimCursor, RAGGED, Relation, map_as_dim};
use crate::tensor::{close_range, no_items};
use crate::tree::dim_size;

/// Joins values along whichever axis carries the dim `name` in each tensor.
///
/// Tensors without that dim must be equal, and are kept. The name belongs to the outermost type that
/// declares it, and reaches nested types through `dims`. A `Vec` whose `len` is the name is joined too, and
/// the other `*_along` functions cut it.
///
/// `batch @ ..` counts as a name when it covers exactly one axis.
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
    check_name(name, *items.peek().ok_or_else(no_items)?)?;
    combine(items, &mut JoinAlong::Dim(BatchDim::Named(name)), ())
}

/// A range along every axis that carries the dim `name`. Tensors without that dim are kept.
///
/// It copies a tensor unless the range is contiguous in it.
///
/// # Errors
///
/// If the type declares no such name, an axis is computed from it, the range is out of bounds, or the result
/// fails its type's checks.
pub fn slice_along<T: Field>(name: &str, value: &T, range: impl RangeBounds<usize>) -> Result<T> {
    let range = (range.start_bound().cloned(), range.end_bound().cloned());
    take_along(name, value, PositionsAlong::Range(range))
}

/// Each part of `size` positions along the dim `name`, starting every `step` positions. They overlap if the step is the
/// smaller. Positions after the last whole window are left out, so a value that is too short has none.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Signal(#[extype(shape = [time])] Tensor<i32>);
///
/// let signal = Signal::new([1, 2, 3, 4, 5, 6].into())?;
/// let windows = batch::windows_along("time", &signal, 3, 2)?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(windows, [Signal::new([1, 2, 3].into())?, Signal::new([3, 4, 5].into())?]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If `size` or `step` is 0, or the dim has no one size. A window fails as [`slice_along`] does.
pub fn windows_along<'a, T: Field>(
    name: &'a str,
    value: &'a T,
    size: usize,
    step: usize,
) -> Result<impl ExactSizeIterator<Item = Result<T>> + DoubleEndedIterator + 'a> {
    if size == 0 || step == 0 {
        bail!(
            Invalid,
            "expected a window's size and step to be at least 1, found {size} and {step}"
        );
    }
    check_name(name, value)?;
    let starts = 0..dim_size(value, name)?.saturating_sub(size - 1);
    Ok(starts.step_by(step).map(move |start| {
        let wanted = PositionsAlong::Range((Bound::Included(start), Bound::Excluded(start + size)));
        cut(value, &mut TakeAlong { name, wanted })
            .map_err(|error| error.context(format_args!("the window at {start}")))
    }))
}

pub(super) fn take_along<T: Field>(name: &str, value: &T, wanted: PositionsAlong<'_>) -> Result<T> {
    check_name(name, value)?;
    cut(value, &mut TakeAlong { name, wanted })
}

/// Fails unless a call may cut or join the value along the dim `name`.
pub(super) fn check_name<T: Field>(name: &str, value: &T) -> Result<()> {
    let map = dim_map::<T>();
    map.check_name(name)?;
    if map.has_loose_vecs() {
        check_entries_follow(name, value.__node(), map.root())?;
    }
    Ok(())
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
    take_along(name, value, PositionsAlong::Indices(indices))
}

/// Takes some positions of the dim `name`.
struct TakeAlong<'n> {
    name: &'n str,
    wanted: PositionsAlong<'n>,
}

#[derive(Clone, Copy)]
pub(super) enum PositionsAlong<'n> {
    Range((Bound<usize>, Bound<usize>)),
    Indices(&'n [usize]),
    /// The range of an axis of this size, which follows from the dim in this way. So unlike the
    /// others, it cuts computed axes too.
    Unpadded(&'n dyn Fn(usize, Relation) -> Result<Range<usize>>),
}

impl<'n> TakeAlong<'n> {
    /// The positions to take of `size`, which follows from the dim by `relation`. They are not checked.
    fn picks(&self, size: usize, relation: Relation) -> Result<Picks<'n>> {
        Ok(match self.wanted {
            PositionsAlong::Range(range) => Picks::Range(close_range(range, size)),
            PositionsAlong::Indices(_) if size == RAGGED => {
                bail!(
                    Unsupported,
                    "expected an axis of one size to gather along, found a ragged one; `slice_along` cuts each row"
                )
            }
            PositionsAlong::Indices(indices) => Picks::Indices(indices),
            PositionsAlong::Unpadded(range_of) => Picks::Range(range_of(size, relation)?),
        })
    }

    /// How the length of the container here follows from the dim.
    fn length_relation(&self, at: DimCursor<'_>) -> Result<Option<Relation>> {
        match self.wanted {
            PositionsAlong::Unpadded(_) => at.length_following(self.name),
            _ => Ok(at.is_length(self.name)?.then_some(Relation::Same)),
        }
    }

    fn naming(&self, what: &str, error: Error) -> Error {
        error.hint(format_args!("the {what} is `{}`", self.name))
    }
}

impl Rewrite for TakeAlong<'_> {
    type Scope = DimCursor<'static>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Scope, [input]: [&dyn Read; 1]) -> Result<L> {
        let leaf = input.downcast::<L>()?;
        let dims = leaf.extent();
        let take = |leaf: &L, (axis, relation): (usize, Relation)| {
            let taken = self.picks(dims[axis], relation)?.take(leaf, axis);
            taken.map_err(|error| self.naming("axis", error))
        };
        if let PositionsAlong::Unpadded(_) = self.wanted {
            return along_each(leaf, at.axes_following(self.name, dims.len())?, take);
        }
        let axes = at.axes_named(self.name, dims.len())?;
        along_each(leaf, axes, |leaf, axis| take(leaf, (axis, Relation::Same)))
    }

    fn entries<T: Field>(&mut self, at: &Self::Scope, input: &dyn Read) -> Result<Option<Vec<T>>> {
        let Some(relation) = self.length_relation(*at)? else {
            return Ok(None);
        };
        let entries = input.downcast::<Vec<T>>()?;
        let picks = self.picks(entries.len(), relation)?;
        let in_bounds = picks.check(entries.len());
        in_bounds.map_err(|error| self.naming("length", error))?;
        // An entry may have the dim too.
        let entries = picks.iter().enumerate().map(|(index, position)| {
            let entry = rewrite([entries[position].__erased()], self, at.content());
            entry.map_err(|error| Step::Index(index).locate(error))
        });
        entries.collect::<Result<_>>().map(Some)
    }

    fn check_map(&self, at: &Self::Scope) -> Result<()> {
        self.length_relation(*at)?
            .map_or(Ok(()), |_| Err(map_as_dim()))
    }
}
