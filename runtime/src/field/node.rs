//! Reading: what a value is, and its children.

use std::any::Any;
use std::ops::ControlFlow;

use super::{Field, LeafRef, RecordInfo};
use crate::error::{Error, Result};
use crate::path::Segment;
use crate::scalar::{KeyRef, StaticRef, StaticType};
use crate::spec::{Declaration, FieldDeclaration, TensorShape};

/// One node of a value, borrowed. `Box` and `Arc` read as what they hold.
#[derive(Clone, Copy)]
#[doc(hidden)]
#[repr(usize)]
pub enum Node<'a> {
    Leaf(LeafRef<'a>),
    Static(StaticType, StaticRef<'a>),
    Shape(&'a TensorShape),
    Record(RecordRef<'a>),
    Sequence(&'a dyn Sequence),
    Map(&'a dyn Mapping),
    Option(Option<&'a dyn Read>),
}

/// The object-safe part of [`Field`].
pub trait Read {
    fn read(&self) -> Node<'_>;
}

impl<T: Field> Read for T {
    #[inline]
    fn read(&self) -> Node<'_> {
        self.__node()
    }
}

/// A struct, an enum or a tuple.
#[doc(hidden)]
pub trait Record: Any {
    /// A field of the current variant. Callers keep `index` in range.
    fn __field(&self, index: usize) -> Node<'_>;

    /// A `{self...}` size, by its position in the declaration; `None` if it is not a `usize`.
    fn __own_size(&self, _index: usize) -> Option<usize> {
        None
    }
}

/// What the derive tells the runtime beyond [`Field`].
#[doc(hidden)]
pub trait Derived: Record + Sized {
    /// Generated with `#[inline(never)]`, so that the table has one address and compares quickly.
    fn __info() -> &'static RecordInfo;

    /// Calls the `validate` function.
    fn __validate(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct RecordRef<'a> {
    pub value: &'a dyn Record,
    pub info: &'static RecordInfo,
    /// 0 for a struct or a tuple.
    pub variant: usize,
}

/// A `Vec` or an array.
pub trait Sequence {
    fn count(&self) -> usize;
    fn item(&self, index: usize) -> Node<'_>;
}

/// In which order a map gives its entries.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Ascending keys. A `HashMap` allocates for this.
    ByKey,
    /// Whatever is quickest.
    Any,
}

/// A `BTreeMap` or a `HashMap`.
pub trait Mapping {
    fn key_type(&self) -> StaticType;
    fn count(&self) -> usize;
    fn lookup(&self, key: KeyRef<'_>) -> Option<Node<'_>>;
    fn visit<'a>(
        &'a self,
        order: Order,
        each: &mut dyn FnMut(&KeyRef<'a>, &Node<'a>) -> ControlFlow<()>,
    ) -> ControlFlow<()>;
}

impl dyn Mapping + '_ {
    /// Visits the entries until one fails.
    #[inline(always)]
    pub(crate) fn try_each<'a, E>(
        &'a self,
        order: Order,
        mut each: impl FnMut(KeyRef<'a>, Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.try_each_ref(order, |key, node| each(*key, *node))
    }

    /// For hot paths: a copy of a node that was just written costs more than making it.
    #[inline(always)]
    pub(crate) fn try_each_ref<'a, E>(
        &'a self,
        order: Order,
        mut each: impl FnMut(&KeyRef<'a>, &Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        let _ = self.visit(order, &mut |key, node| match each(key, node) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => {
                outcome = Err(error);
                ControlFlow::Break(())
            }
        });
        outcome
    }

    /// The first few keys that `other` lacks, for a message; empty if it has them all.
    #[cold]
    pub(crate) fn keys_not_in(&self, other: &dyn Mapping) -> String {
        crate::text::few(
            self.entries().iter().map(|entry| entry.0).filter(|&key| other.lookup(key).is_none()),
        )
    }

    /// The entries, by key.
    pub(crate) fn entries(&self) -> Vec<(KeyRef<'_>, Node<'_>)> {
        let mut entries = Vec::with_capacity(self.count());
        let _ = self.visit(Order::ByKey, &mut |key, node| {
            entries.push((*key, *node));
            ControlFlow::Continue(())
        });
        entries
    }
}

impl<'a> RecordRef<'a> {
    #[inline]
    pub(crate) fn declaration(self) -> &'static Declaration {
        &self.info.declaration
    }

    /// The declared fields of the current variant.
    #[inline]
    pub(crate) fn fields(self) -> &'static [FieldDeclaration] {
        &self.declaration().variants[self.variant].fields
    }

    #[inline]
    pub(crate) fn field(self, index: usize) -> Node<'a> {
        self.value.__field(index)
    }
}

/// The way from a node to one child. It costs nothing until it is made into a [`Segment`].
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Field(RecordRef<'a>, usize),
    Index(usize),
    Key(KeyRef<'a>),
    /// Into a `Some`.
    Inner,
}

impl Step<'_> {
    pub(crate) fn segment(self) -> Option<Segment> {
        match self {
            Self::Field(record, index) => record.fields()[index].segment(),
            Self::Index(index) => Some(Segment::Index(index)),
            Self::Key(key) => Some(Segment::Key(key.to_key())),
            Self::Inner => None,
        }
    }

    /// Moves an error from the child out to its parent.
    #[cold]
    pub(crate) fn locate(self, error: Error) -> Error {
        match (self, self.segment()) {
            (Self::Field(record, index), _) => record.declaration().locate(record.variant, index, error),
            (_, Some(segment)) => error.under(segment),
            (_, None) => error,
        }
    }
}

impl<'a> Node<'a> {
    /// Visits the children until one fails. With [`Order::ByKey`] this is the order of leaves.
    #[inline(always)]
    pub(crate) fn try_children<E>(
        self,
        order: Order,
        mut each: impl FnMut(Step<'a>, Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Record(record) => {
                (0..record.fields().len()).try_for_each(|i| each(Step::Field(record, i), record.field(i)))
            }
            Self::Sequence(items) => (0..items.count()).try_for_each(|i| each(Step::Index(i), items.item(i))),
            Self::Map(map) => map.try_each(order, |key, child| each(Step::Key(key), child)),
            Self::Option(Some(inner)) => each(Step::Inner, inner.read()),
            Self::Option(None) | Self::Leaf(_) | Self::Static(..) | Self::Shape(_) => Ok(()),
        }
    }

    /// Visits every leaf in order, and puts the path on an error.
    #[inline(always)]
    pub(crate) fn try_leaves(&self, each: &mut impl FnMut(LeafRef<'a>) -> Result<()>) -> Result<()> {
        if let Self::Leaf(leaf) = self { each(*leaf) } else { self.try_leaves_below(each) }
    }

    fn try_leaves_below(&self, each: &mut impl FnMut(LeafRef<'a>) -> Result<()>) -> Result<()> {
        match *self {
            Self::Record(record) => (0..record.fields().len()).try_for_each(|index| {
                record.field(index).try_leaves(each).map_err(|error| Step::Field(record, index).locate(error))
            }),
            Self::Sequence(items) => (0..items.count()).try_for_each(|index| {
                items.item(index).try_leaves(each).map_err(|error| Step::Index(index).locate(error))
            }),
            Self::Map(map) => map.try_each_ref(Order::ByKey, |key, child| {
                child.try_leaves(each).map_err(|error| Step::Key(*key).locate(error))
            }),
            Self::Option(Some(inner)) => inner.read().try_leaves(each),
            _ => Ok(()),
        }
    }

    /// What the node is, without its children, for a message.
    pub(crate) fn title(self) -> String {
        match self {
            Self::Leaf(leaf) => leaf.spec().to_string(),
            Self::Static(_, value) => crate::text::brief(value),
            Self::Shape(shape) => format!("the shape {shape}"),
            Self::Record(record) if record.declaration().is_enum => {
                let declaration = record.declaration();
                format!("{}::{}", declaration.name, declaration.variants[record.variant].name)
            }
            Self::Record(record) => record.declaration().title().to_string(),
            Self::Sequence(items) => format!("a sequence of {}", items.count()),
            Self::Map(map) => format!("a map with {} keys", map.key_type().name()),
            Self::Option(Some(_)) => "Some".into(),
            Self::Option(None) => "None".into(),
        }
    }
}
