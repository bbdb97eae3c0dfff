//! The columns of a buffer, and the template that says where they go in a value.

use std::ops::Range;

use super::column::{Added, BufferColumn, detached};
use super::entries::EntryColumn;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::batch::dim::BatchDim;
use crate::batch::many::is_kept;
use crate::batch::picks::Picks;
use crate::field::{Below, Field, LeafRef, Node, Order, Read, Rewrite, Sequence, Step, TypedLeaf};
use crate::field::{dim_map, key_mismatch, lost_step, rewrite, same_kind};
use crate::spec::Layout;

pub(super) struct BufferTable<T> {
    pub(super) template: T,
    /// One for each leaf and each sequence, parents first. The entries of a column have none.
    pub(super) places: Vec<TablePlace>,
}

pub(super) enum TablePlace {
    /// It lacks the dim, and is the template's.
    Kept,
    Tensor(BufferColumn),
    Entries(EntryColumn),
}

// SAFETY: a column holds our own memory, or tensors or entries of a type that `T` holds.
unsafe impl<T: Send> Send for BufferTable<T> {}
// SAFETY: as for `Send`; a shared table only reads its columns.
unsafe impl<T: Sync> Sync for BufferTable<T> {}

/// What a value has at one [`TablePlace`].
#[derive(Clone, Copy)]
pub(super) enum ValuePart<'a> {
    Kept,
    /// With its axis that has the dim.
    Tensor(LeafRef<'a>, usize),
    Entries(&'a dyn Sequence),
}

/// The parts of a value, or `None` if it does not fit in columns.
pub(super) fn parts_of<'a, T: Field>(
    value: &'a T,
    dim: BatchDim<'_>,
) -> Result<Option<Vec<ValuePart<'a>>>> {
    let mut parts = Vec::new();
    let mut fits = true;
    value
        .__node()
        .try_walk(&dim_map::<T>().root(), &mut |node, &at| {
            fits &= match node {
                Node::Leaf(leaf) => {
                    let axis = dim.axis(at, leaf.dims().len())?;
                    parts.push(axis.map_or(ValuePart::Kept, |axis| ValuePart::Tensor(leaf, axis)));
                    axis.is_none() || leaf.layout() == Layout::Dense
                }
                Node::Sequence(list) if dim.is_length(at)? => {
                    parts.push(ValuePart::Entries(list));
                    fits &= EntryColumn::can_hold(list);
                    return Ok(Below::Skip);
                }
                Node::Sequence(_) => {
                    parts.push(ValuePart::Kept);
                    true
                }
                Node::Shape(_) => !dim.is_rows_of(at),
                Node::Record(record) => record.info.batcher.is_none() || !dim.is_rows_of(at),
                _ => !dim.is_length(at)?,
            };
            Ok(if fits { Below::Visit } else { Below::Skip })
        })?;
    Ok(fits.then_some(parts))
}

impl TablePlace {
    /// Copies the positions `taken` of a part that passed [`BufferTable::check`] to those from `start` on.
    #[inline]
    pub(super) fn write(
        &mut self,
        start: usize,
        part: &ValuePart<'_>,
        taken: Range<usize>,
    ) -> Result<()> {
        match (self, part) {
            (Self::Tensor(column), ValuePart::Tensor(leaf, _)) => column.write(start, leaf, taken),
            (Self::Entries(column), ValuePart::Entries(list)) => column.write(start, *list, taken),
            _ => Ok(()),
        }
    }
}

/// What a value takes from each column.
#[derive(Clone, Copy)]
pub(super) enum ColumnPart<'a> {
    /// By the position of its place: which of its positions.
    Ranges(&'a dyn Fn(usize) -> Range<usize>),
    Positions(&'a [usize]),
}

/// Builds a value whose parts come from the columns. Leaves without one are cloned, or `detached`.
struct FromColumns<'a> {
    places: &'a [TablePlace],
    taken: ColumnPart<'a>,
    detaches: bool,
    position: usize,
}

impl<'a> FromColumns<'a> {
    #[inline]
    fn next(&mut self) -> (usize, &'a TablePlace) {
        let position = self.position;
        self.position += 1;
        (
            position,
            self.places.get(position).unwrap_or(&TablePlace::Kept),
        )
    }
}

impl Rewrite for FromColumns<'_> {
    type Scope = ();

    #[inline]
    fn leaf<L: TypedLeaf>(&mut self, (): &(), [input]: [&dyn Read; 1]) -> Result<L> {
        match (self.next(), self.taken) {
            ((position, TablePlace::Tensor(column)), ColumnPart::Ranges(range)) => {
                column.range(range(position))
            }
            ((_, TablePlace::Tensor(column)), ColumnPart::Positions(positions)) => {
                column.gather(positions)
            }
            _ if self.detaches => detached(input.downcast()?),
            _ => input.downcast().cloned(),
        }
    }

    fn entries<T: Field>(&mut self, (): &(), _: &dyn Read) -> Result<Option<Vec<T>>> {
        let (position, TablePlace::Entries(column)) = self.next() else {
            return Ok(None);
        };
        let picks = match self.taken {
            ColumnPart::Ranges(range) => Picks::Range(range(position)),
            ColumnPart::Positions(positions) => Picks::Indices(positions),
        };
        column.take(&picks).map(Some)
    }
}

#[inline]
fn build<T: Field>(
    like: &T,
    places: &[TablePlace],
    taken: ColumnPart<'_>,
    detaches: bool,
) -> Result<T> {
    let mut operation = FromColumns {
        places,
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

/// The parts of a value that go into columns, each with the position of its place.
pub(super) type NewParts<'a> = smallvec::SmallVec<[(usize, ValuePart<'a>); 8]>;

impl<T: Field> BufferTable<T> {
    /// The template is `first` with what is `taken` of each column, so it holds none of its memory.
    pub(super) fn new(first: &T, places: Vec<TablePlace>, taken: ColumnPart<'_>) -> Result<Self> {
        // A type that refuses so few rows keeps the first value whole.
        let template = build(first, &places, taken, true).or_else(|_| detached_value(first))?;
        Ok(Self { template, places })
    }

    #[inline]
    pub(super) fn value(&self, taken: ColumnPart<'_>) -> Result<T> {
        build(&self.template, &self.places, taken, false)
    }

    /// Fails unless the value is like the template in all but what goes into columns, and lists that in `parts`.
    #[inline]
    pub(super) fn check<'a>(
        &self,
        value: &'a T,
        form: Added,
        parts: &mut NewParts<'a>,
    ) -> Result<()> {
        let mut check = TableCheck {
            places: &self.places,
            position: 0,
            form,
            parts,
        };
        check.visit(self.template.__erased(), value.__erased())
    }
}

/// Visits the template and a new value side by side.
struct TableCheck<'t, 'a> {
    places: &'t [TablePlace],
    position: usize,
    form: Added,
    parts: &'t mut NewParts<'a>,
}

impl<'a> TableCheck<'_, 'a> {
    #[inline(always)]
    fn visit(&mut self, held: &dyn Read, new: &'a dyn Read) -> Result<()> {
        let node = &new.__node();
        if !matches!(node, Node::Leaf(_) | Node::Sequence(_)) {
            return self.visit_children(&held.__node(), node);
        }
        let position = self.position;
        self.position += 1;
        let part = match (self.places.get(position).ok_or_else(lost_step)?, node) {
            (TablePlace::Tensor(column), Node::Leaf(leaf)) => {
                column.check(leaf, self.form)?;
                ValuePart::Tensor(*leaf, column.axis)
            }
            (TablePlace::Entries(column), &Node::Sequence(list)) => {
                match self.form {
                    Added::Item => column.check(list, 1)?,
                    Added::Rows(rows) => column.check(list, rows)?,
                    Added::Positions => {}
                }
                ValuePart::Entries(list)
            }
            _ => return self.visit_kept(&held.__node(), node),
        };
        self.parts.push((position, part));
        Ok(())
    }

    fn visit_kept(&mut self, held: &Node<'_>, new: &Node<'a>) -> Result<()> {
        match (*held, *new) {
            (Node::Leaf(held), Node::Leaf(leaf)) if !is_kept(held, leaf) => bail!(
                Invalid,
                "expected the tensor that the buffer holds ({}), as it is kept whole, found another ({})",
                held.spec(),
                leaf.spec()
            ),
            _ => self.visit_children(held, new),
        }
    }

    fn visit_children(&mut self, held: &Node<'_>, new: &Node<'a>) -> Result<()> {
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
            self.visit(held_child, new_child)
                .map_err(|error| step.locate(error))
        })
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
