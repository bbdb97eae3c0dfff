//! What a declaration is held against: the fields of a value, or the arguments of a call.

use crate::base::error::{Error, Result};
use crate::base::path::Path;
use crate::field::{LeafRef, Node, Order, Read, Step};
use crate::spec::{Declaration, Unevaluated};

#[derive(Clone, Copy)]
pub(super) enum CheckSubject<'a> {
    Record(&'a dyn Read),
    Call(&'a CallParts<'a>),
}

/// The arguments of a checked function, or the parts of its result.
pub(super) struct CallParts<'a> {
    pub(super) given: &'a [Given<'a>],
    /// The value of each `{..}`.
    pub(super) own_sizes: &'a [Option<usize>],
}

/// One argument. Unlike a field, it may borrow what it holds.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Given<'a> {
    Value(&'a dyn Read),
    Absent,
    Slice(&'a dyn Slice),
}

#[doc(hidden)]
pub trait Slice {
    fn count(&self) -> usize;

    fn item(&self, index: usize) -> &dyn Read;
}

pub(super) type ReachVisit<'v, 'a> = &'v mut dyn FnMut(Node<'a>) -> Result<()>;

impl<'a> CheckSubject<'a> {
    #[inline(always)]
    pub(super) fn leaf(self, index: usize) -> Option<LeafRef<'a>> {
        let Given::Value(value) = self.field(index) else {
            return None;
        };
        if let Node::Leaf(leaf) = value.__node() {
            Some(leaf)
        } else {
            None
        }
    }

    #[inline]
    pub(super) fn field(self, index: usize) -> Given<'a> {
        match self {
            Self::Record(record) => Given::Value(record.__child(index)),
            Self::Call(call) => call.given[index],
        }
    }

    /// The size of a `{..}`, by its position in `declaration`.
    pub(super) fn own_size(
        self,
        declaration: &Declaration,
        index: usize,
    ) -> Result<usize, Unevaluated> {
        let size = match self {
            Self::Call(call) => call.own_sizes[index],
            Self::Record(record) => {
                // A stored declaration may number its sizes differently from the value's.
                let own = record
                    .__node()
                    .as_record()
                    .ok_or(Unevaluated::Unbound)?
                    .declaration();
                let position = own
                    .own_sizes
                    .iter()
                    .position(|text| *text == declaration.own_sizes[index]);
                record.__own_size(position.ok_or(Unevaluated::Unbound)?)
            }
        };
        size.ok_or(Unevaluated::NotASize)
    }

    /// Moves an error out of a field.
    #[cold]
    pub(super) fn locate(self, declaration: &Declaration, index: usize, error: Error) -> Error {
        if let Self::Record(_) = self {
            return declaration.locate(0, index, error);
        }
        let place = self.name(declaration, index, error.path());
        error.without_path().context(place)
    }

    /// A place inside a field, for a message.
    pub(super) fn name(self, declaration: &Declaration, index: usize, inside: &Path) -> String {
        let field = &declaration.struct_fields()[index];
        match self {
            Self::Record(_) => {
                let mut path = inside.clone();
                field
                    .segment()
                    .into_iter()
                    .for_each(|segment| path.push_front(segment));
                path.brief(&declaration.name).to_string()
            }
            Self::Call(_) => format!("`{}`", inside.brief(&field.name)),
        }
    }
}

impl<'a> Given<'a> {
    /// Visits what is given until one visit fails: the value, or each item of a slice.
    pub(super) fn try_each<E>(
        self,
        mut each: impl FnMut(Step<'a>, Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Value(value) => each(Step::Inner, value.__node()),
            Self::Absent => Ok(()),
            Self::Slice(items) => (0..items.count())
                .try_for_each(|index| each(Step::Index(index), items.item(index).__node())),
        }
    }

    /// Visits what a field's attributes reach, through containers, tuples and enums: tensors, statics
    /// and structs.
    pub(super) fn reach(self, order: Order, each: ReachVisit<'_, 'a>) -> Result<()> {
        self.try_each(|step, node| reach(node, order, each).map_err(|error| step.locate(error)))
    }

    /// The length of the outermost sequence or map, unless it is absent.
    pub(super) fn length(self) -> Option<usize> {
        match self {
            Self::Value(value) => value.__node().length(),
            Self::Absent => None,
            Self::Slice(items) => Some(items.count()),
        }
    }
}

fn reach<'a>(node: Node<'a>, order: Order, each: ReachVisit<'_, 'a>) -> Result<()> {
    match node {
        Node::Leaf(_) | Node::Static(..) => each(node),
        Node::Record(record) if !record.declaration().passes_ties_on() => each(node),
        _ => node.try_children(order, |step, child| {
            reach(child, order, each).map_err(|error| step.locate(error))
        }),
    }
}
