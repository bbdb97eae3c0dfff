//! Reading: what a value is, and its children.

use std::any::Any;
use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::OwnedSegment;
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::{LeafRef, RecordInfo, TypeInfo, ValueRange};
use crate::spec::{Declaration, FieldDeclaration, SpecEntry, TensorShape};
use crate::tensor::DynTensor;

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

/// A value of any type, borrowed: the part of [`Field`](crate::Field) that needs no knowledge of the type.
///
/// Hot walks pass these rather than [`Node`]s. A reference fits in registers, while copying a node that
/// was just written stalls the processor.
#[doc(hidden)]
pub trait Read: Any {
    fn __node(&self) -> Node<'_>;

    /// A field of a record's current variant, or an item of a sequence. Callers keep `index` in range.
    fn __child(&self, _index: usize) -> &dyn Read {
        no_such_child()
    }

    /// The storage of a `Tensor` or a `DynTensor`, which spares every operation a node and a box.
    #[inline]
    fn __host(&self) -> Option<&DynTensor> {
        None
    }

    /// The storage of a child, in one virtual call.
    fn __child_host(&self, index: usize) -> Option<&DynTensor> {
        self.__child(index).__host()
    }

    /// A `{self...}` size, by its position in the declaration; `None` if it is not a `usize`.
    fn __own_size(&self, _index: usize) -> Option<usize> {
        None
    }

    /// Checks a struct's `shape`, `dtype`, `len` and `dims` attributes.
    fn __check_rules(&self) -> Result<()> {
        Ok(())
    }

    /// Lends a struct's `values` attributes, if it has any.
    fn __value_ranges(&self, _visit: &mut dyn FnMut(&[ValueRange]) -> Result<()>) -> Result<()> {
        Ok(())
    }

    /// Checks a struct's `values` attributes, and then calls its `validate` function.
    fn __validate(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a row may fail [`__validate`](Self::__validate) though its padded batch passes.
    fn __has_rules_for_rows(&self) -> bool {
        false
    }
}

#[cold]
#[doc(hidden)]
pub fn no_such_child() -> ! {
    unreachable!("callers of `Read::__child` keep the index in range")
}

/// A type asked for a kind of node other than the one it reads as. No impl of ours does.
#[cold]
pub(crate) fn lost_step() -> Error {
    Error::new(
        ErrorKind::Structure,
        "a field is built differently from how it is read",
    )
}

/// What the derive tells the runtime beyond [`Field`](crate::Field).
#[doc(hidden)]
pub trait Derived: Read + Sized {
    /// Whether there are attributes to check or a `validate` function to call.
    const __HAS_CHECKS: bool = false;

    const __DECLARATION: Declaration;

    /// Generated with `#[inline(never)]`, so that the table has one address and compares quickly.
    fn __info() -> &'static RecordInfo;

    /// A field marked `opaque`, which is no [`Read`] itself.
    fn __opaque(&self, _index: usize) -> Node<'_> {
        no_such_child()
    }
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct RecordRef<'a> {
    pub value: &'a dyn Read,
    pub info: &'static RecordInfo,
    /// 0 for a struct or a tuple.
    pub variant: usize,
}

/// A `Vec` or an array.
pub trait Sequence: Read {
    fn count(&self) -> usize;

    fn item_type(&self) -> TypeInfo;

    /// An empty `Vec` of the same items.
    fn new_buffer(&self) -> Box<dyn Sequence>;

    /// Clones the items `taken` into such a `Vec`, from `start` on. That is at most its length.
    fn write_to(&self, buffer: &mut dyn Any, start: usize, taken: Range<usize>) -> Result<()>;
}

impl dyn Sequence {
    #[inline]
    pub(crate) fn item(&self, index: usize) -> Node<'_> {
        self.__child(index).__node()
    }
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
pub trait Mapping: Read {
    fn key_type(&self) -> StaticType;

    fn count(&self) -> usize;

    fn value_at(&self, key: KeyRef<'_>) -> Option<&dyn Read>;

    fn visit<'a>(
        &'a self,
        order: Order,
        each: &mut dyn FnMut(&KeyRef<'a>, &'a dyn Read) -> ControlFlow<()>,
    ) -> ControlFlow<()>;

    /// Whether `other` is a map of this type with these keys, and `test` holds for the two values at each.
    fn all_pairs(&self, other: &dyn Mapping, test: fn(&dyn Read, &dyn Read) -> bool) -> bool;

    /// Whether the map is, in order, the tensors that `entries` admit: the usual case, with no virtual call.
    fn is_tensors_of(&self, entries: &[SpecEntry]) -> bool;
}

impl dyn Mapping {
    pub(crate) fn lookup(&self, key: KeyRef<'_>) -> Option<Node<'_>> {
        self.value_at(key).map(Read::__node)
    }

    /// Visits the entries until one fails.
    #[inline(always)]
    pub(crate) fn try_each<'a, E>(
        &'a self,
        order: Order,
        mut each: impl FnMut(KeyRef<'a>, Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.try_values(order, |key, value| each(*key, value.__node()))
    }

    /// [`try_each`](Self::try_each) for hot paths, which copies neither keys nor nodes.
    #[inline(always)]
    pub(crate) fn try_values<'a, E>(
        &'a self,
        order: Order,
        mut each: impl FnMut(&KeyRef<'a>, &'a dyn Read) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        let _ = self.visit(order, &mut |key, value| match each(key, value) {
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
        crate::base::text::few(
            self.entries()
                .iter()
                .map(|entry| entry.0)
                .filter(|&key| other.lookup(key).is_none()),
        )
    }

    /// The entries, by key.
    pub(crate) fn entries(&self) -> Vec<(KeyRef<'_>, Node<'_>)> {
        let mut entries = Vec::with_capacity(self.count());
        let _ = self.visit(Order::ByKey, &mut |key, value| {
            entries.push((*key, value.__node()));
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
        self.value.__child(index).__node()
    }
}

/// The way from a node to one child. It costs nothing until it is made into a [`OwnedSegment`].
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Field(RecordRef<'a>, usize),
    Index(usize),
    Key(KeyRef<'a>),
    /// Into a `Some`.
    Inner,
}

impl Step<'_> {
    pub(crate) fn segment(self) -> Option<OwnedSegment> {
        match self {
            Self::Field(record, index) => record.fields()[index].segment(),
            Self::Index(index) => Some(OwnedSegment::Index(index)),
            Self::Key(key) => Some(OwnedSegment::Key(key.to_key())),
            Self::Inner => None,
        }
    }

    /// Moves an error from the child out to its parent.
    #[cold]
    pub(crate) fn locate(self, error: Error) -> Error {
        match (self, self.segment()) {
            (Self::Field(record, index), _) => {
                record.declaration().locate(record.variant, index, error)
            }
            (_, Some(segment)) => error.under(segment),
            (_, None) => error,
        }
    }
}

impl<'a> Node<'a> {
    #[inline(always)]
    pub(crate) fn as_record(&self) -> Option<RecordRef<'a>> {
        if let Self::Record(record) = *self {
            Some(record)
        } else {
            None
        }
    }

    /// The length of a sequence or a map, also inside a `Some`.
    pub(crate) fn length(self) -> Option<usize> {
        match self {
            Self::Sequence(items) => Some(items.count()),
            Self::Map(map) => Some(map.count()),
            Self::Option(inner) => inner?.__node().length(),
            _ => None,
        }
    }

    /// Visits the children until one fails. With [`Order::ByKey`] this is the order of leaves.
    #[inline(always)]
    pub(crate) fn try_values<E>(
        self,
        order: Order,
        mut each: impl FnMut(Step<'a>, &'a dyn Read) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Record(record) => (0..record.fields().len()).try_for_each(|index| {
                each(Step::Field(record, index), record.value.__child(index))
            }),
            Self::Sequence(items) => (0..items.count())
                .try_for_each(|index| each(Step::Index(index), items.__child(index))),
            Self::Map(map) => map.try_values(order, |key, value| each(Step::Key(*key), value)),
            Self::Option(Some(inner)) => each(Step::Inner, inner),
            Self::Option(None) | Self::Leaf(_) | Self::Static(..) | Self::Shape(_) => Ok(()),
        }
    }

    /// [`try_values`](Self::try_values) with each child as a node.
    #[inline(always)]
    pub(crate) fn try_children<E>(
        self,
        order: Order,
        mut each: impl FnMut(Step<'a>, Node<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.try_values(order, |step, child| each(step, child.__node()))
    }

    /// Visits the children, in the order of leaves.
    #[inline(always)]
    pub(crate) fn for_each_child(self, mut each: impl FnMut(Step<'a>, Node<'a>)) {
        let Ok(()) = self.try_children::<Infallible>(Order::ByKey, |step, child| {
            each(step, child);
            Ok(())
        });
    }

    fn try_leaves_below(&self, each: &mut impl FnMut(&LeafRef<'a>) -> Result<()>) -> Result<()> {
        self.try_values(Order::ByKey, |step, child| {
            child.try_leaves(each).map_err(|error| step.locate(error))
        })
    }

    /// What the node is, without its children, for a message.
    pub(crate) fn title(self) -> String {
        match self {
            Self::Leaf(leaf) => leaf.spec().to_string(),
            Self::Static(_, value) => crate::base::text::brief(value),
            Self::Shape(shape) => format!("the shape {shape}"),
            Self::Record(record) if record.declaration().is_enum => {
                let declaration = record.declaration();
                format!(
                    "{}::{}",
                    declaration.name, declaration.variants[record.variant].name
                )
            }
            Self::Record(record) => record.declaration().title().to_string(),
            Self::Sequence(items) => format!("a sequence of {}", items.count()),
            Self::Map(map) => format!("a map with {} keys", map.key_type().name()),
            Self::Option(Some(_)) => "Some".into(),
            Self::Option(None) => "None".into(),
        }
    }
}

impl dyn Read {
    /// The value under the type that it is known to have.
    #[inline(always)]
    pub(crate) fn downcast<T: Any>(&self) -> Result<&T> {
        (self as &dyn Any).downcast_ref().ok_or_else(lost_step)
    }

    /// The dense tensors that the leaves are made of, on the host.
    #[inline]
    pub(crate) fn tensors(&self) -> Result<Vec<DynTensor>> {
        let mut tensors = Vec::new();
        self.try_leaves(&mut |leaf| leaf.push_parts(&mut tensors))?;
        Ok(tensors)
    }

    /// Visits every leaf in order, and puts the path on an error.
    #[inline(always)]
    pub(crate) fn try_leaves<'a>(
        &'a self,
        each: &mut impl FnMut(&LeafRef<'a>) -> Result<()>,
    ) -> Result<()> {
        match &self.__node() {
            Node::Leaf(leaf) => each(leaf),
            branch => branch.try_leaves_below(each),
        }
    }
}
