//! Making a batch: from items, or from other batches.

use std::any::Any;

use super::many::{Combine, Leaves, Sequences, combine, disagreement, same_shape};
use super::parts::concat_owned;
use super::rows::{check_item, count_rows};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{AnyLeaf, CustomBatcher, Field, LeafRef, OwnedLeaf, Read, dim_map};
use crate::spec::{DimCursor, Layout, TensorShape};
use crate::tensor::{self, DimVec, Pool, no_items};

/// One batch from items of one structure and shape: each tensor gains an axis for the rows.
///
/// # Errors
///
/// If there are no items, if they differ in anything but their elements, or if the type has no rows
/// or no room for the new axis. The error names the path and the item.
pub fn stack<'a, T: Field>(items: impl IntoIterator<Item = &'a T>) -> Result<T> {
    stack_into(items, None)
}

fn stack_into<'a, T: Field>(
    items: impl IntoIterator<Item = &'a T>,
    pool: Option<&mut Pool>,
) -> Result<T> {
    let mut items = items.into_iter().peekable();
    check_item(*items.peek().ok_or_else(no_items)?)?;
    combine(items, &mut Stack(pool), dim_map::<T>().root())
}

/// A [`stack`] that reuses the memory of its earlier batches, once every tensor using it is dropped.
///
/// In a loop over large batches this spares the page faults of fresh memory, which cost more than the
/// copy. It holds on to the buffers of its last four batches, and leaves small ones to the allocator.
///
/// ```
/// use extype::{Stacker, Tensor};
///
/// let images = vec![Tensor::<f32>::zeros([3, 64, 64])?; 32];
/// let mut stacker = Stacker::new();
/// let first = stacker.stack(&images)?.as_slice().as_ptr();
/// assert_eq!(stacker.stack(&images)?.as_slice().as_ptr(), first);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Stacker(Pool);

impl Stacker {
    /// A stacker with no memory yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// One batch from the items.
    ///
    /// # Errors
    ///
    /// As for [`stack`].
    pub fn stack<'a, T: Field>(&mut self, items: impl IntoIterator<Item = &'a T>) -> Result<T> {
        let batch = stack_into(items, Some(&mut self.0));
        self.0.end_round();
        batch
    }
}

/// One batch from the rows of several.
///
/// # Errors
///
/// If there are no batches, one is not a batch, or they differ in anything but their rows.
pub fn concat<'a, T: Field>(batches: impl IntoIterator<Item = &'a T>) -> Result<T> {
    let batches: Vec<&T> = batches.into_iter().collect();
    // Joining tensors of unequal lengths would silently pair the wrong rows.
    for (index, batch) in batches.iter().enumerate() {
        count_rows(*batch).map_err(|error| error.context(format_args!("item {index}")))?;
    }
    combine(batches, &mut Concat, dim_map::<T>().root())
}

/// Fails if the leaf's type cannot gain an axis. That comes first, as no other pattern would help.
#[inline]
pub(super) fn check_rank_is_free(leaf: LeafRef<'_>, at: DimCursor<'_>) -> Result<()> {
    if leaf.host.is_none() && !at.is_whole() && leaf.any.has_fixed_rank() {
        let rank = leaf.dims().len();
        bail!(
            Shape,
            "expected rank {rank}, the rank of the field's type, but a stack has rank {}; stack items whose \
             rank is free, as that of a `Tensor` or an `ArrayD` is, and `tree::convert` the batch into a type \
             of that rank",
            rank + 1
        );
    }
    Ok(())
}

pub(super) struct Stack<'a>(pub(super) Option<&'a mut Pool>);

/// Why the items must agree on a tensor without rows.
pub(super) const SHARED: &str = "a `shared` field must be equal in all";

#[inline]
pub(super) fn stack_leaves(
    leaves: Leaves<'_, '_>,
    axis: usize,
    pool: Option<&mut Pool>,
) -> Result<OwnedLeaf> {
    match (leaves.hosts(), axis) {
        (Some(hosts), 0) => tensor::stack(hosts, pool).map(OwnedLeaf::Host),
        (Some(hosts), _) => tensor::stack_at(hosts, axis, pool).map(OwnedLeaf::Host),
        (None, _) => stack_foreign(&leaves.erased(), axis),
    }
}

/// A leaf stacks on axis 0 only. On another, each gets an axis of one, and they are joined along it.
pub(super) fn stack_foreign(leaves: &[&dyn AnyLeaf], axis: usize) -> Result<OwnedLeaf> {
    let first = leaves[0];
    if axis == 0 {
        return first.stacked(leaves);
    }
    let dims = first.extent();
    let with_axis = DimVec::insert(&dims, axis, 1);
    let parts = leaves.iter().enumerate().map(|(index, leaf)| {
        tensor::check_alike(
            (first.element_type(), &dims),
            (leaf.element_type(), &leaf.extent()),
            index,
            None,
        )?;
        leaf.reshaped(&with_axis)
    });
    concat_owned(&parts.collect::<Result<Vec<_>>>()?, axis)
}

pub(super) fn concat_leaves(leaves: Leaves<'_, '_>, axis: usize) -> Result<OwnedLeaf> {
    match leaves.hosts() {
        Some(hosts) => tensor::concat(hosts, axis).map(OwnedLeaf::Host),
        None => leaves.first.any.concatenated(&leaves.erased(), axis),
    }
}

/// Sparse tensors are joined at the largest size on each axis. On one with a name that would be padding.
#[inline]
fn check_named_sizes(
    leaves: Leaves<'_, '_>,
    at: DimCursor<'_>,
    row_axis: Option<usize>,
) -> Result<()> {
    if leaves.first.layout() != Layout::Sparse {
        return Ok(());
    }
    let first = leaves.first.dims();
    for (axis, size) in at
        .axis_sizes(first.len())
        .filter(|&(axis, _)| Some(axis) != row_axis)
    {
        let Some((name, _)) = size.names().next() else {
            continue;
        };
        let mut others = leaves
            .iter()
            .map(|leaf| leaf.dims().get(axis).copied())
            .enumerate();
        if let Some((index, Some(found))) = others.find(|(_, found)| *found != Some(first[axis])) {
            let error = disagreement(
                ErrorKind::Shape,
                index,
                format_args!("{found} for `{name}`"),
                first[axis],
            );
            return Err(error.hint(format_args!(
                "a `Padder` with `.pad({name:?}, Pad::right())` widens it"
            )));
        }
    }
    Ok(())
}

impl Combine for Stack<'_> {
    type Scope = DimCursor<'static>;

    fn leaves(&mut self, at: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        check_rank_is_free(leaves.first, *at)?;
        let Some(axis) = at.stack_axis()? else {
            return leaves.the_same(SHARED);
        };
        check_named_sizes(leaves, *at, None)?;
        stack_leaves(leaves, axis, self.0.as_deref_mut()).map_err(|error: Error| {
            let ranks_agree = || {
                leaves
                    .iter()
                    .all(|leaf| leaf.dims().len() == leaves.first.dims().len())
            };
            let uneven = || {
                leaves
                    .iter()
                    .any(|leaf| *leaf.dims() != *leaves.first.dims())
            };
            let can_pad = error.kind() == ErrorKind::Shape
                && leaves.first.any.values().is_none()
                && ranks_agree()
                && uneven();
            if can_pad {
                error.hint("`batch::pad_stack` pads uneven items")
            } else {
                error
            }
        })
    }

    fn shapes(&mut self, at: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let shape = same_shape(shapes)?;
        if at.is_whole() {
            Ok(shape.clone())
        } else {
            shape.batched(Some(shapes.len()))
        }
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        items: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        (!at.is_whole()).then(|| (batcher.stack)(items)).transpose()
    }

    #[inline]
    fn sequences(&self, at: &Self::Scope) -> Sequences {
        if at.has_entries() {
            Sequences::Stacked
        } else {
            Sequences::SideBySide
        }
    }
}

pub(super) struct Concat;

impl Combine for Concat {
    type Scope = DimCursor<'static>;

    fn leaves(&mut self, at: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        match at.row_axis(leaves.first.dims().len())? {
            Some(axis) => check_named_sizes(leaves, *at, Some(axis))
                .and_then(|()| concat_leaves(leaves, axis)),
            None => leaves.the_same(SHARED),
        }
    }

    fn shapes(&mut self, at: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape> {
        if at.is_whole() {
            return same_shape(shapes).cloned();
        }
        let row = shapes[0].with_first_size(None);
        if let Some(index) = shapes
            .iter()
            .position(|shape| shape.with_first_size(None) != row)
        {
            return Err(disagreement(
                ErrorKind::Shape,
                index,
                format_args!("shape {}", shapes[index]),
                shapes[0],
            ));
        }
        Ok(
            row.with_first_size(shapes.iter().try_fold(0usize, |total, shape| {
                total.checked_add(shape.first_size()?)
            })),
        )
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        batches: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>> {
        (!at.is_whole())
            .then(|| (batcher.concat)(batches))
            .transpose()
    }

    fn sequences(&self, at: &Self::Scope) -> Sequences {
        if at.has_entries() {
            Sequences::EndToEnd
        } else {
            Sequences::SideBySide
        }
    }
}
