//! The columns of a buffer, and the template that says where they go in a value.

use super::column::{Added, BufferColumn, detached};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::batch::dim::BatchDim;
use crate::batch::many::is_kept;
use crate::field::{Below, Field, LeafRef, Node, Order, Read, Rewrite, Step, TypedLeaf};
use crate::field::{dim_map, key_mismatch, lost_step, rewrite, same_kind};
use crate::spec::Layout;

pub(super) struct BufferTable<T> {
    template: T,
    /// One for each leaf, in order; `None` for a leaf that is kept whole, in the template.
    pub(super) columns: Vec<Option<BufferColumn>>,
}

// SAFETY: a column holds our own memory, or a tensor of the type of one that the template holds.
unsafe impl<T: Send> Send for BufferTable<T> {}
// SAFETY: as for `Send`; a shared table only reads its columns.
unsafe impl<T: Sync> Sync for BufferTable<T> {}

/// Each leaf of a value, with its axis that has the dim.
pub(super) type LeafAxes<'a> = Vec<(LeafRef<'a>, Option<usize>)>;

/// The leaves and their axes, or `None` if the value does not fit in columns.
pub(super) fn axes_of<'a, T: Field>(
    value: &'a T,
    dim: BatchDim<'_>,
) -> Result<Option<LeafAxes<'a>>> {
    let mut axes = Vec::new();
    let mut fits = true;
    value
        .__node()
        .try_walk(&dim_map::<T>().root(), &mut |node, &at| {
            fits &= match node {
                Node::Leaf(leaf) => {
                    let axis = dim.axis(at, leaf.dims().len())?;
                    axes.push((leaf, axis));
                    axis.is_none()
                        || (leaf.layout() == Layout::Dense && leaf.dtype() != DType::String)
                }
                Node::Shape(_) => !dim.is_rows_of(at),
                Node::Record(record) => record.info.batcher.is_none() || !dim.is_rows_of(at),
                _ => !dim.is_length(at)?,
            };
            Ok(if fits { Below::Visit } else { Below::Skip })
        })?;
    Ok(fits.then_some(axes))
}

/// What a value takes from each column.
#[derive(Clone, Copy)]
pub(super) enum ColumnPart<'a> {
    /// By the position of its leaf: how many of its first positions.
    Prefixes(&'a dyn Fn(usize) -> usize),
    Positions(&'a [usize]),
}

/// Builds a value whose leaves come from the columns. Those without one are cloned, or `detached`.
struct FromColumns<'a> {
    columns: &'a [Option<BufferColumn>],
    taken: ColumnPart<'a>,
    detaches: bool,
    position: usize,
}

impl Rewrite for FromColumns<'_> {
    type Scope = ();

    #[inline]
    fn leaf<L: TypedLeaf>(&mut self, (): &(), [input]: [&dyn Read; 1]) -> Result<L> {
        let position = self.position;
        self.position += 1;
        match (self.columns.get(position), self.taken) {
            (Some(Some(column)), ColumnPart::Prefixes(len)) => column.prefix(len(position)),
            (Some(Some(column)), ColumnPart::Positions(positions)) => column.gather(positions),
            _ if self.detaches => detached(input.downcast()?),
            _ => input.downcast().cloned(),
        }
    }
}

#[inline]
fn build<T: Field>(
    like: &T,
    columns: &[Option<BufferColumn>],
    taken: ColumnPart<'_>,
    detaches: bool,
) -> Result<T> {
    let mut operation = FromColumns {
        columns,
        taken,
        detaches,
        position: 0,
    };
    rewrite([like.__erased()], &mut operation, ())
}

/// The value with [`detached`] leaves.
pub(super) fn detached_value<T: Field>(value: &T) -> Result<T> {
    build(value, &[], ColumnPart::Positions(&[]), true)
}

impl<T: Field> BufferTable<T> {
    /// The template is `first` with what is `taken` of each column, so it holds none of its memory.
    pub(super) fn new(
        first: &T,
        columns: Vec<Option<BufferColumn>>,
        taken: ColumnPart<'_>,
    ) -> Result<Self> {
        // A type that refuses so few rows keeps the first value whole.
        let template = build(first, &columns, taken, true).or_else(|_| detached_value(first))?;
        Ok(Self { template, columns })
    }

    #[inline]
    pub(super) fn value(&self, taken: ColumnPart<'_>) -> Result<T> {
        build(&self.template, &self.columns, taken, false)
    }

    /// Fails unless the value is like the template in all but what goes into columns. Those leaves go to `each`.
    #[inline]
    pub(super) fn check(
        &self,
        value: &T,
        form: Added,
        mut each: impl FnMut(&BufferColumn, &LeafRef<'_>) -> Result<()>,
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
        mut write: impl FnMut(usize, &mut BufferColumn, &LeafRef<'_>) -> Result<()>,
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
    held.try_values(Order::ByKey, |step, held_child| {
        let new_child = match (step, *new) {
            (Step::Field(_, index), Node::Record(record)) => Some(record.value.__child(index)),
            (Step::Index(index), Node::Sequence(items)) => Some(items.__child(index)),
            (Step::Key(key), Node::Map(map)) => map.value_at(key),
            (Step::Inner, Node::Option(inner)) => inner,
            _ => None,
        };
        let new_child = new_child.ok_or_else(|| unlike(ErrorKind::Structure, *held, *new))?;
        pair_leaves(held_child, new_child, each).map_err(|error| step.locate(error))
    })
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
