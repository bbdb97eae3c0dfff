//! Making a batch: from items, or from other batches.

use std::any::Any;

use super::RowUse;
use super::many::{Combine, Leaves, combine, disagreement, same_shape};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::Scope;
use crate::field::{CustomBatcher, Field, OwnedLeaf, Read, Step};
use crate::spec::{Declaration, Pattern, TensorShape, Term};
use crate::tensor::{self, Pool, no_items};

/// One batch from items of one structure and shape: each tensor gains a first axis.
///
/// # Errors
///
/// If there are no items, if they differ in anything but their elements, or if the type's patterns
/// have no room for the new axis. The error names the path and the item.
pub fn stack<'a, T: Field>(items: impl IntoIterator<Item = &'a T>) -> Result<T> {
    stack_into(items, None)
}

fn stack_into<'a, T: Field>(items: impl IntoIterator<Item = &'a T>, pool: Option<&mut Pool>) -> Result<T> {
    let mut items = items.into_iter().peekable();
    let first = *items.peek().ok_or_else(no_items)?;
    RowUse::Stack.guard(first.__node(), combine(items, &mut Stack(pool), Declared::default()))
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

/// [`stack`] for a caller that asks [`RowUse`] itself.
#[cfg(feature = "arrow")]
pub(crate) fn stack_unasked<T: Field>(items: &[T]) -> Result<T> {
    combine(items, &mut Stack(None), Declared::default())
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
        RowUse::Concat.count(batch.__node()).map_err(|error| error.context(format_args!("item {index}")))?;
    }
    combine(batches, &mut Concat, ())
}

/// The pattern that reaches a leaf.
#[derive(Clone, Copy, Default)]
pub(super) struct Declared(pub(super) Option<(&'static Pattern, &'static Declaration)>);

impl Scope for Declared {
    #[inline]
    fn enter(&self, step: Step<'_>) -> Self {
        let Step::Field(record, index) = step else { return *self };
        Self(record.fields()[index].pattern.as_ref().map(|pattern| (pattern, record.declaration())))
    }
}

impl Declared {
    /// Fails, before anything is copied, if the pattern cannot take one more axis in front.
    pub(super) fn check_room(self) -> Result<()> {
        let Some((pattern, declaration)) = self.0 else { return Ok(()) };
        let starts_free = |position| position == 0 || matches!(pattern.axes[0], Term::Any | Term::Slot(_));
        if !pattern.rest.is_some_and(|rest| starts_free(rest.position)) {
            let declared = pattern.show(declaration);
            bail!(
                Shape,
                "the declared shape {declared} has no room for a batch axis; start it with `batch @ ..`"
            );
        }
        Ok(())
    }
}

pub(super) struct Stack<'a>(pub(super) Option<&'a mut Pool>);

pub(super) fn stack_leaves(leaves: Leaves<'_, '_>, pool: Option<&mut Pool>) -> Result<OwnedLeaf> {
    match leaves.hosts() {
        Some(hosts) => tensor::stack(hosts, pool).map(OwnedLeaf::Host),
        None => leaves.first.any.stacked(&leaves.erased()),
    }
}

pub(super) fn concat_leaves(leaves: Leaves<'_, '_>, axis: usize) -> Result<OwnedLeaf> {
    match leaves.hosts() {
        Some(hosts) => tensor::concat(hosts, axis).map(OwnedLeaf::Host),
        None => leaves.first.any.concatenated(&leaves.erased(), axis),
    }
}

impl Combine for Stack<'_> {
    type Scope = Declared;

    fn leaves(&mut self, declared: &Declared, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        declared.check_room()?;
        stack_leaves(leaves, self.0.as_deref_mut()).map_err(|error: Error| {
            let ranks_agree = || leaves.iter().all(|leaf| leaf.dims().len() == leaves.first.dims().len());
            let uneven = || leaves.iter().any(|leaf| *leaf.dims() != *leaves.first.dims());
            let can_pad = error.kind() == ErrorKind::Shape
                && leaves.first.any.values().is_none()
                && ranks_agree()
                && uneven();
            if can_pad { error.hint("`batch::pad_stack` pads uneven items") } else { error }
        })
    }

    fn shapes(&mut self, _: &Declared, shapes: &[&TensorShape]) -> Result<TensorShape> {
        same_shape(shapes)?.batched(Some(shapes.len()))
    }

    fn custom(&mut self, batcher: &CustomBatcher, items: &[&dyn Read]) -> Result<Option<Box<dyn Any>>> {
        (batcher.stack)(items).map(Some)
    }
}

struct Concat;

impl Combine for Concat {
    type Scope = ();

    fn leaves(&mut self, (): &(), leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        concat_leaves(leaves, 0)
    }

    fn shapes(&mut self, (): &(), shapes: &[&TensorShape]) -> Result<TensorShape> {
        let row = shapes[0].with_first_size(None);
        if let Some(index) = shapes.iter().position(|shape| shape.with_first_size(None) != row) {
            return Err(disagreement(
                ErrorKind::Shape,
                index,
                format_args!("shape {}", shapes[index]),
                shapes[0],
            ));
        }
        Ok(row.with_first_size(
            shapes.iter().try_fold(0usize, |total, shape| total.checked_add(shape.first_size()?)),
        ))
    }

    fn custom(&mut self, batcher: &CustomBatcher, batches: &[&dyn Read]) -> Result<Option<Box<dyn Any>>> {
        (batcher.concat)(batches).map(Some)
    }
}
