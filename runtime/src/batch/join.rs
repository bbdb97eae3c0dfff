//! Making a batch: from items, or from other batches.

use std::any::Any;

use super::dim::BatchDim;
use super::many::{Combine, JoinScope, Sequences, combine, disagreement, is_kept};
use super::rows::{check_item, count_rows};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{CustomBatcher, Field, TypedLeaf};
use crate::spec::{DimCursor, Layout, TensorShape};
use crate::tensor::{Pool, no_items};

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
    combine(items, &mut JoinAlong::NewAxis(pool), ())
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
    combine(batches, &mut JoinAlong::Dim(BatchDim::Rows), ())
}

/// Joins the items' tensors along new rows, or along a dim that they have.
pub(super) enum JoinAlong<'a> {
    NewAxis(Option<&'a mut Pool>),
    Dim(BatchDim<'a>),
}

impl<'a> JoinAlong<'a> {
    fn dim(&self) -> BatchDim<'a> {
        match *self {
            Self::NewAxis(_) => BatchDim::Rows,
            Self::Dim(dim) => dim,
        }
    }

    /// The axis of the result that the leaves are joined along; `None` if they are kept whole.
    #[inline]
    pub(super) fn axis<L: TypedLeaf>(&self, at: DimCursor<'_>, first: &L) -> Result<Option<usize>> {
        match (self, L::info().rank) {
            (Self::Dim(dim), _) => dim.axis(at, first.extent().len()),
            // This comes before the pattern's error, as no other pattern would help.
            (Self::NewAxis(_), Some(rank)) if !at.is_whole() => bail!(
                Shape,
                "expected rank {rank}, the rank of the field's type, but a stack has rank {}; stack items \
                 whose rank is free, as that of a `Tensor` or an `ArrayD` is, and `tree::convert` the \
                 batch into a type of that rank",
                rank + 1
            ),
            (Self::NewAxis(_), _) => at.stack_axis(),
        }
    }

    #[inline]
    pub(super) fn join<L: TypedLeaf>(&mut self, leaves: &[&L], axis: usize) -> Result<L> {
        match self {
            Self::NewAxis(pool) => L::stacked(leaves, axis, pool.as_deref_mut()),
            Self::Dim(_) => L::concatenated(leaves, axis),
        }
    }

    /// The first leaf, once all are known to equal it.
    fn keep_whole<L: TypedLeaf>(&self, leaves: &[&L]) -> Result<L> {
        let first = leaves[0].as_leaf();
        let mut others = leaves.iter().map(|leaf| leaf.as_leaf()).enumerate().skip(1);
        let Some((index, other)) = others.find(|&(_, other)| !is_kept(first, other)) else {
            return Ok(leaves[0].clone());
        };
        let rule = match self.dim() {
            BatchDim::Rows => "a `shared` field must be equal in all".into(),
            BatchDim::Named(name) => format!("a tensor without `{name}` must be equal"),
        };
        let (other, first) = (other.spec(), first.spec());
        bail!(
            Invalid,
            "item {index} ({other}) differs from item 0 ({first}), but {rule}"
        )
    }
}

/// Sparse tensors are stacked at the largest size on each axis. On one with a name that would be
/// padding.
fn check_named_sizes<L: TypedLeaf>(
    leaves: &[&L],
    at: DimCursor<'_>,
    joined_axis: Option<usize>,
) -> Result<()> {
    let first = leaves[0].extent();
    let sizes = at.axis_sizes(first.len());
    for (axis, size) in sizes.filter(|(axis, _)| Some(*axis) != joined_axis) {
        let mut sizes = leaves
            .iter()
            .map(|leaf| leaf.extent().get(axis).copied())
            .enumerate();
        if let Some((name, _)) = size.names().next()
            && let Some((index, Some(found))) = sizes.find(|(_, own)| *own != Some(first[axis]))
        {
            let found = format!("{found} for `{name}`");
            let advice = format!("a `Padder` with `.pad({name:?}, Pad::right())` widens it");
            return Err(disagreement(ErrorKind::Shape, index, found, first[axis]).hint(advice));
        }
    }
    Ok(())
}

#[cold]
fn advise_padding<L: TypedLeaf>(error: Error, leaves: &[&L]) -> Error {
    let first = leaves[0].extent();
    let can_pad = error.kind() == ErrorKind::Shape
        && L::info().layout == Layout::Dense
        && leaves.iter().all(|leaf| leaf.extent().len() == first.len())
        && leaves.iter().any(|leaf| leaf.extent() != first);
    if can_pad {
        error.hint("`batch::pad_stack` pads uneven items")
    } else {
        error
    }
}

impl Combine for JoinAlong<'_> {
    type Scope = ();

    #[inline]
    fn leaves<L: TypedLeaf>(&mut self, &(at, ()): &JoinScope<Self>, leaves: &[&L]) -> Result<L> {
        let Some(axis) = self.axis(at, leaves[0])? else {
            return self.keep_whole(leaves);
        };
        let joined_axis = matches!(self, Self::Dim(_)).then_some(axis);
        if L::info().layout == Layout::Sparse {
            check_named_sizes(leaves, at, joined_axis)?;
        }
        if joined_axis.is_some() {
            return self.join(leaves, axis);
        }
        self.join(leaves, axis)
            .map_err(|error| advise_padding(error, leaves))
    }

    fn shapes(
        &mut self,
        &(at, ()): &JoinScope<Self>,
        shapes: &[&TensorShape],
    ) -> Result<TensorShape> {
        let has_rows = self.dim().is_rows_of(at);
        let adds_rows = has_rows && matches!(self, Self::Dim(_));
        let common = |shape: &TensorShape| match adds_rows {
            true => shape.with_first_size(None),
            false => shape.clone(),
        };
        let first = common(shapes[0]);
        if let Some(index) = shapes.iter().position(|shape| common(shape) != first) {
            let found = format!("shape {}", shapes[index]);
            return Err(disagreement(ErrorKind::Shape, index, found, shapes[0]));
        }
        let add = |total: usize, shape: &&TensorShape| total.checked_add(shape.first_size()?);
        match (has_rows, adds_rows) {
            (_, true) => Ok(first.with_first_size(shapes.iter().try_fold(0, add))),
            (true, _) => first.batched(Some(shapes.len())),
            _ => Ok(first),
        }
    }

    fn custom(
        &mut self,
        &(at, ()): &JoinScope<Self>,
        batcher: &CustomBatcher,
        items: &[&dyn Any],
    ) -> Result<Option<Box<dyn Any>>> {
        match self {
            _ if !self.dim().is_rows_of(at) => Ok(None),
            Self::NewAxis(_) => (batcher.stack)(items).map(Some),
            Self::Dim(_) => (batcher.concat)(items).map(Some),
        }
    }

    #[inline]
    fn sequences(&self, &(at, ()): &JoinScope<Self>) -> Result<Sequences> {
        Ok(match self {
            _ if !self.dim().is_length(at)? => Sequences::SideBySide,
            Self::NewAxis(_) => Sequences::Stacked,
            Self::Dim(_) => Sequences::EndToEnd,
        })
    }
}
