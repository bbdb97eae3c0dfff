//! The columns of a buffer, and the template that says where they go in a value.

use super::column::{Column, Form, detached};

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::batch::many::is_kept;
use crate::field::{Field, LeafRef, Node, Order, OwnedLeaf, Read, Scope, Step};
use crate::field::{key_mismatch, lost_step, replace_leaves, same_kind};
use crate::spec::{DimCursor, Layout};

pub(super) struct Table<T> {
    template: T,
    /// One for each leaf, in order; `None` for a leaf that is kept whole, in the template.
    pub(super) columns: Vec<Option<Column>>,
}

// SAFETY: a column holds our own memory, or a tensor of the type of one that the template holds.
unsafe impl<T: Send> Send for Table<T> {}
// SAFETY: as for `Send`; a shared table only reads its columns.
unsafe impl<T: Sync> Sync for Table<T> {}

/// The dim that a buffer is written along.
#[derive(Clone, Copy)]
pub(super) enum WrittenDim<'n> {
    Rows,
    Named(&'n str),
}

impl WrittenDim<'_> {
    fn axis_in(self, at: DimCursor<'_>, rank: usize) -> Result<Option<usize>> {
        match self {
            Self::Rows => at.row_axis(rank),
            Self::Named(name) => at.axis_named(name, rank),
        }
    }

    /// Whether this node has the dim, other than as an axis of tensors.
    fn is_in_branch(self, at: DimCursor<'_>, node: Node<'_>) -> Result<bool> {
        let batches_itself = node
            .as_record()
            .is_some_and(|record| record.info.batcher.is_some());
        match self {
            Self::Named(name) => at.is_length(name),
            Self::Rows => Ok(!at.is_whole()
                && (at.has_entries() || batches_itself || matches!(node, Node::Shape(_)))),
        }
    }
}

/// Each leaf of a value, with its axis that has the dim.
pub(super) type Axes<'a> = Vec<(LeafRef<'a>, Option<usize>)>;

/// The leaves and their axes, or `None` if the value does not fit in columns.
pub(super) fn axes_of<'a>(
    value: Node<'a>,
    dim: WrittenDim<'_>,
    root: DimCursor<'static>,
) -> Result<Option<Axes<'a>>> {
    let mut axes = Some(Vec::new());
    find_axes(value, dim, root, &mut axes)?;
    Ok(axes)
}

fn find_axes<'a>(
    node: Node<'a>,
    dim: WrittenDim<'_>,
    at: DimCursor<'static>,
    axes: &mut Option<Axes<'a>>,
) -> Result<()> {
    if dim.is_in_branch(at, node)? {
        *axes = None;
        return Ok(());
    }
    let Node::Leaf(leaf) = node else {
        return node.try_children(Order::ByKey, |step, child| {
            find_axes(child, dim, at.enter(step), axes).map_err(|error| step.locate(error))
        });
    };
    let axis = dim.axis_in(at, leaf.dims().len())?;
    if axis.is_some() && (leaf.layout() != Layout::Dense || leaf.dtype() == DType::String) {
        *axes = None;
    }
    axes.iter_mut().for_each(|axes| axes.push((leaf, axis)));
    Ok(())
}

/// The value with [`detached`] leaves.
pub(super) fn detached_value<T: Field>(value: &T) -> Result<T> {
    replace_leaves([value.__erased()], (), |_, [leaf], _| detached(leaf))
}

impl<T: Field> Table<T> {
    /// The template is `first` with what `take` gives for each column, so it holds none of the memory of `first`.
    pub(super) fn new(
        first: &T,
        columns: Vec<Option<Column>>,
        take: impl FnMut(usize, &Column) -> Result<OwnedLeaf>,
    ) -> Result<Self> {
        Ok(Self {
            template: build(first, &columns, take, detached)?,
            columns,
        })
    }

    /// The value that has what `take` gives for each column. It gets the column's position too.
    #[inline]
    pub(super) fn value(&self, take: impl FnMut(usize, &Column) -> Result<OwnedLeaf>) -> Result<T> {
        build(&self.template, &self.columns, take, |leaf| {
            Ok(leaf.duplicate())
        })
    }

    /// Fails unless the value is like the template in all but what goes into columns. Those leaves go to `each`.
    #[inline]
    pub(super) fn check(
        &self,
        value: &T,
        form: Form,
        mut each: impl FnMut(&Column, &LeafRef<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut columns = self.columns.iter();
        pair_leaves(
            self.template.__erased(),
            value.__erased(),
            &mut |held, leaf| match columns.next().ok_or_else(lost_step)? {
                Some(column) => column.check(leaf, form).and_then(|()| each(column, leaf)),
                None if is_kept(*held, *leaf) => Ok(()),
                None => bail!(
                    Invalid,
                    "expected the tensor that the buffer holds ({}), as it is kept whole, found another ({})",
                    held.spec(),
                    leaf.spec()
                ),
            },
        )
    }

    /// Gives `write` each column, with its position and its leaf of a value that passed [`check`](Self::check).
    #[inline]
    pub(super) fn write(
        &mut self,
        value: &T,
        mut write: impl FnMut(usize, &mut Column, &LeafRef<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut columns = self.columns.iter_mut().enumerate();
        value
            .__erased()
            .try_leaves(&mut |leaf| match columns.next().ok_or_else(lost_step)? {
                (position, Some(column)) => write(position, column, leaf),
                (_, None) => Ok(()),
            })
    }
}

#[inline]
fn build<T: Field>(
    like: &T,
    columns: &[Option<Column>],
    mut take: impl FnMut(usize, &Column) -> Result<OwnedLeaf>,
    keep: impl Fn(LeafRef<'_>) -> Result<OwnedLeaf>,
) -> Result<T> {
    let mut columns = columns.iter().enumerate();
    replace_leaves([like.__erased()], (), |_, [leaf], _| {
        match columns.next().ok_or_else(lost_step)? {
            (position, Some(column)) => take(position, column),
            (_, None) => keep(leaf),
        }
    })
}

/// Visits the leaves of two values side by side, and fails where their structures or statics differ.
#[inline(always)]
fn pair_leaves(
    held: &dyn Read,
    new: &dyn Read,
    each: &mut impl FnMut(&LeafRef<'_>, &LeafRef<'_>) -> Result<()>,
) -> Result<()> {
    match (&held.__node(), &new.__node()) {
        (Node::Leaf(held), Node::Leaf(new)) => each(held, new),
        (held, new) => pair_children(held, new, each),
    }
}

fn pair_children(
    held: &Node<'_>,
    new: &Node<'_>,
    each: &mut impl FnMut(&LeafRef<'_>, &LeafRef<'_>) -> Result<()>,
) -> Result<()> {
    same_kind(*held, *new).map_err(|error| unlike(error.kind(), *held, *new))?;
    match (*held, *new) {
        (Node::Record(held), Node::Record(new)) => (0..held.fields().len()).try_for_each(|index| {
            let paired = pair_leaves(held.value.__child(index), new.value.__child(index), each);
            paired.map_err(|error| Step::Field(held, index).locate(error))
        }),
        (Node::Sequence(held), Node::Sequence(new)) => (0..held.count()).try_for_each(|index| {
            let paired = pair_leaves(held.__child(index), new.__child(index), each);
            paired.map_err(|error| Step::Index(index).locate(error))
        }),
        (Node::Map(held_map), Node::Map(new_map)) => {
            held_map.try_values(Order::ByKey, |key, held_value| {
                let new_value = new_map
                    .value_at(*key)
                    .ok_or_else(|| unlike(ErrorKind::Structure, *held, *new))?;
                pair_leaves(held_value, new_value, each)
                    .map_err(|error| Step::Key(*key).locate(error))
            })
        }
        (Node::Option(Some(held)), Node::Option(Some(new))) => pair_leaves(held, new, each),
        _ => Ok(()),
    }
}

#[cold]
fn unlike(kind: ErrorKind, held: Node<'_>, new: Node<'_>) -> Error {
    match (held, new) {
        (Node::Map(held), Node::Map(new)) => {
            key_mismatch(held, new).hint("the first is the buffer's")
        }
        _ => Error::mismatch(
            kind,
            format_args!("{}, as in the buffer", held.title()),
            new.title(),
        ),
    }
}
