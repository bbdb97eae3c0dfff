//! Builds one value from several of the same structure.

use std::any::Any;
use std::fmt::Display;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::{
    AnyLeaf, CustomBatcher, Describe, Field, LeafInfo, LeafRef, Mapping, Node, Order, OwnedLeaf,
};
use crate::field::{Read, RecordInfo, Scope, Source, Start, Step, TypeInfo, lost_step};
use crate::spec::{TensorShape, map_as_dim};
use crate::tensor::{DynTensor, no_items, reserve};

/// How the items' tensors become one.
pub(super) trait Combine {
    type Scope: Scope;

    fn leaves(&mut self, scope: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf>;

    fn shapes(&mut self, scope: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape>;

    /// `None` goes on field by field.
    fn custom(
        &mut self,
        scope: &Self::Scope,
        batcher: &CustomBatcher,
        items: &[&dyn Read],
    ) -> Result<Option<Box<dyn Any>>>;

    fn sequences(&self, scope: &Self::Scope) -> Sequences;

    /// Which to keep of the entries that were laid end to end.
    fn pick_entries<'a>(&self, entries: Vec<&'a dyn Read>) -> Result<Vec<&'a dyn Read>> {
        Ok(entries)
    }

    /// Fails if a sequence or a map cannot be here.
    fn check_container(&self, _: &Self::Scope) -> Result<()> {
        Ok(())
    }
}

/// How the items' sequences at one place become one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sequences {
    /// They have one length, and their items are combined by position.
    SideBySide,
    /// Their length is the dim that is joined, so each entry is taken whole.
    EndToEnd,
    /// As `EndToEnd`, and they have one length.
    Stacked,
}

/// The leaf at one path of each item. One of the two lists is empty.
#[derive(Clone, Copy)]
pub(super) struct Leaves<'s, 'a> {
    pub(super) first: LeafRef<'a>,
    hosts: &'s [&'a DynTensor],
    others: &'s [&'a dyn Read],
}

impl<'s, 'a> Leaves<'s, 'a> {
    pub(super) fn iter(self) -> impl Iterator<Item = LeafRef<'a>> + use<'s, 'a> {
        let others = self
            .others
            .iter()
            .filter_map(|other| other.__node().as_leaf());
        self.hosts
            .iter()
            .map(|&host| LeafRef::dense(host))
            .chain(others)
    }

    /// Their storage, if they are our own tensors.
    #[inline]
    pub(super) fn hosts(
        self,
    ) -> Option<impl ExactSizeIterator<Item = &'a DynTensor> + Clone + use<'s, 'a>> {
        self.first.host.map(|_| self.hosts.iter().copied())
    }

    /// The first, once all are known to equal it. `rule` says why they must.
    pub(super) fn the_same(self, rule: impl Display) -> Result<OwnedLeaf> {
        let first = self.first;
        match self
            .iter()
            .enumerate()
            .skip(1)
            .find(|&(_, leaf)| !is_kept(first, leaf))
        {
            Some((index, leaf)) => {
                bail!(
                    Invalid,
                    "item {index} ({}) differs from item 0 ({}), but {rule}",
                    leaf.spec(),
                    first.spec()
                )
            }
            None => Ok(first.duplicate()),
        }
    }

    pub(super) fn erased(self) -> Vec<&'a dyn AnyLeaf> {
        self.iter().map(|leaf| leaf.any).collect()
    }
}

/// Whether keeping `a` loses nothing of `b`. Unlike `==`, it holds for a NaN and its copy, and takes no
/// time for a tensor and its clone.
pub(super) fn is_kept(a: LeafRef<'_>, b: LeafRef<'_>) -> bool {
    let same_bits = || match (a.parts(), b.parts()) {
        (Ok(ours), Ok(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().zip(&theirs).all(|(a, b)| a.is_identical_to(b))
        }
        _ => false,
    };
    // Bits come first where they are at hand, and last where reading them is a copy.
    match a.host.zip(b.host) {
        Some((ours, theirs)) => ours.is_identical_to(theirs) || ours == theirs,
        None => a.equals(b) || same_bits(),
    }
}

/// Only this is compiled for each type; the rest is shared by all.
pub(super) fn combine<'a, T: Field, C: Combine>(
    items: impl IntoIterator<Item = &'a T>,
    operation: &mut C,
    scope: C::Scope,
) -> Result<T> {
    let items = items.into_iter();
    let mut values = Vec::with_capacity(items.size_hint().0);
    for item in items {
        values.push(item.__erased());
    }
    let root = Place {
        start: 0,
        count: values.len(),
        scope,
    };
    T::__build(&mut Many::new(values, operation)?, &root)
}

/// The items of a join, side by side.
struct Many<'o, 'a, C> {
    operation: &'o mut C,
    /// A stack, with one part of each item for each level of the walk.
    parts: Vec<&'a dyn Read>,
    /// At one of our own tensors, that of each item. They bypass the stack.
    hosts: Vec<&'a DynTensor>,
    /// In sequences that are laid end to end, all their entries.
    entries: Vec<&'a dyn Read>,
}

struct Place<S> {
    /// Where the items' parts are on the stack. Inside an entry that is taken whole, there is one.
    start: usize,
    count: usize,
    scope: S,
}

#[cold]
pub(super) fn disagreement(
    kind: ErrorKind,
    index: usize,
    found: impl Display,
    first: impl Display,
) -> Error {
    Error::new(
        kind,
        format_args!("item {index} has {found}, but item 0 has {first}"),
    )
}

/// Fails on the first item whose node is not `like` that of item 0.
#[inline]
fn agree(parts: &[&dyn Read], kind: ErrorKind, like: impl Fn(&Node<'_>) -> bool) -> Result<()> {
    match parts.iter().position(|part| !like(&part.__node())) {
        Some(index) => Err(disagreement(
            kind,
            index,
            parts[index].__node().title(),
            parts[0].__node().title(),
        )),
        None => Ok(()),
    }
}

fn agree_on_keys(first: &dyn Mapping, other: &dyn Mapping, index: usize) -> Result<()> {
    let is_shared = |key, _| first.lookup(key).map(drop).ok_or(());
    if other.count() == first.count() && other.try_each(Order::Any, is_shared).is_ok() {
        return Ok(());
    }
    let own_keys = |ours: &dyn Mapping, theirs| match ours.keys_not_in(theirs) {
        own if own.is_empty() => "only the keys that both have".into(),
        own => format!("the keys {own}"),
    };
    Err(disagreement(
        ErrorKind::Structure,
        index,
        own_keys(other, first),
        own_keys(first, other),
    ))
}

impl<'o, 'a, C: Combine> Many<'o, 'a, C> {
    fn new(parts: Vec<&'a dyn Read>, operation: &'o mut C) -> Result<Self> {
        let hosts = match parts.first().ok_or_else(no_items)?.__host() {
            Some(first) => parts
                .iter()
                .map(|part| part.__host().unwrap_or(first))
                .collect(),
            None => Vec::new(),
        };
        Ok(Self {
            operation,
            parts,
            hosts,
            entries: Vec::new(),
        })
    }

    #[inline]
    fn parts_at(&self, at: &Place<C::Scope>) -> &[&'a dyn Read] {
        &self.parts[at.start..][..at.count]
    }

    fn first_at(&self, at: &Place<C::Scope>) -> Node<'a> {
        self.parts[at.start].__node()
    }

    /// Goes to one child of each part, and forgets the places that were left.
    #[inline]
    fn enter(
        &mut self,
        at: &Place<C::Scope>,
        step: Step<'_>,
        child: impl Fn(&'a dyn Read) -> Option<&'a dyn Read>,
        host: impl Fn(&'a dyn Read) -> Option<&'a DynTensor>,
    ) -> Result<Place<C::Scope>> {
        let parents = at.start..at.start + at.count;
        self.parts.truncate(parents.end);
        self.hosts.clear();
        if let Some(first) = host(self.parts[parents.start]) {
            // The items have one type, so the fallback is never taken.
            self.hosts.extend(
                self.parts[parents]
                    .iter()
                    .map(|&parent| host(parent).unwrap_or(first)),
            );
        } else {
            self.parts.reserve(at.count);
            for parent in parents {
                self.parts
                    .push(child(self.parts[parent]).ok_or_else(lost_step)?);
            }
        }
        Ok(Place {
            start: at.start + at.count,
            count: at.count,
            scope: at.scope.enter(step),
        })
    }

    fn enter_entry(&mut self, at: &Place<C::Scope>, index: usize) -> Place<C::Scope> {
        let start = at.start + at.count;
        let entry = self.entries[index];
        self.parts.truncate(start);
        self.parts.push(entry);
        self.hosts.clear();
        self.hosts.extend(entry.__host());
        Place {
            start,
            count: 1,
            scope: at.scope.enter(Step::Index(index)),
        }
    }

    /// Lays the entries of the sequences here end to end, and gives their number.
    fn gather_entries(&mut self, at: &Place<C::Scope>) -> Result<usize> {
        let sequences = &self.parts[at.start..][..at.count];
        let length = |part: &dyn Read| part.__node().length().unwrap_or(0);
        let mut entries = reserve(
            sequences
                .iter()
                .map(|&part| length(part))
                .fold(0, usize::saturating_add),
        )?;
        for &part in sequences {
            entries.extend((0..length(part)).map(|index| part.__child(index)));
        }
        self.entries = self.operation.pick_entries(entries)?;
        Ok(self.entries.len())
    }

    fn enter_child(
        &mut self,
        at: &Place<C::Scope>,
        step: Step<'_>,
        index: usize,
    ) -> Result<Place<C::Scope>> {
        self.enter(
            at,
            step,
            |parent| Some(parent.__child(index)),
            |parent| parent.__child_host(index),
        )
    }
}

impl<'a, C: Combine> Source for Many<'_, 'a, C> {
    type Place = Place<C::Scope>;

    fn leaf(&mut self, at: &Self::Place, _: LeafInfo) -> Result<OwnedLeaf> {
        let others = &self.parts[at.start..];
        let leaves = match self.hosts.first() {
            Some(&first) => Leaves {
                first: LeafRef::dense(first),
                hosts: &self.hosts,
                others: &[],
            },
            None => Leaves {
                first: self.first_at(at).as_leaf().ok_or_else(lost_step)?,
                hosts: &[],
                others,
            },
        };
        self.operation.leaves(&at.scope, leaves)
    }

    fn scalar<'s>(&'s mut self, at: &'s Self::Place, _: StaticType) -> Result<StaticRef<'s>> {
        let Node::Static(_, first) = self.first_at(at) else {
            return Err(lost_step());
        };
        let is_same = |node: &Node<'_>| matches!(node, Node::Static(_, value) if *value == first);
        let advice = "a static field is shared by a batch; make it a tensor to vary it, or a `Vec` whose `len` is the rows";
        agree(self.parts_at(at), ErrorKind::Static, is_same).map_err(|error| error.hint(advice))?;
        Ok(first)
    }

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape> {
        let mut shapes = Vec::with_capacity(at.count);
        for part in self.parts_at(at) {
            let Node::Shape(shape) = part.__node() else {
                return Err(lost_step());
            };
            shapes.push(shape);
        }
        self.operation.shapes(&at.scope, &shapes)
    }

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<Start> {
        let Node::Record(first) = self.first_at(at) else {
            return Err(lost_step());
        };
        if let Some(batcher) = info.batcher {
            let items = &self.parts[at.start..][..at.count];
            if let Some(whole) = self.operation.custom(&at.scope, batcher, items)? {
                return Ok(Start::Whole(whole));
            }
        }
        if info.declaration.is_enum {
            let is_same = |node: &Node<'_>| {
                node.as_record()
                    .is_some_and(|item| item.variant == first.variant)
            };
            agree(self.parts_at(at), ErrorKind::Structure, is_same)?;
        }
        Ok(Start::Variant(first.variant))
    }

    fn enter_field(
        &mut self,
        at: &Self::Place,
        _: &'static RecordInfo,
        _: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let first = self.first_at(at).as_record().ok_or_else(lost_step)?;
        self.enter_child(at, Step::Field(first, index), index)
            .map(Some)
    }

    fn sequence(&mut self, at: &Self::Place, element: Describe) -> Result<usize> {
        let Node::Sequence(first) = self.first_at(at) else {
            return Err(lost_step());
        };
        let count = first.count();
        self.operation.check_container(&at.scope)?;
        let how = self.operation.sequences(&at.scope);
        if how == Sequences::EndToEnd {
            return self.gather_entries(at);
        }
        let is_same =
            |node: &Node<'_>| matches!(node, Node::Sequence(items) if items.count() == count);
        agree(self.parts_at(at), ErrorKind::Structure, is_same).map_err(|error| {
            match element() {
                TypeInfo::Static(_) if how == Sequences::SideBySide => {
                    error.hint("a `Vec` that is not the rows is the same for a whole batch")
                }
                _ => error,
            }
        })?;
        if how == Sequences::Stacked {
            self.gather_entries(at)
        } else {
            Ok(count)
        }
    }

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        match self.operation.sequences(&at.scope) {
            Sequences::SideBySide => self.enter_child(at, Step::Index(index), index),
            Sequences::EndToEnd | Sequences::Stacked => Ok(self.enter_entry(at, index)),
        }
    }

    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let Node::Map(first) = self.first_at(at) else {
            return Err(lost_step());
        };
        self.operation.check_container(&at.scope)?;
        if self.operation.sequences(&at.scope) != Sequences::SideBySide {
            return Err(map_as_dim());
        }
        for (index, part) in self.parts_at(at).iter().enumerate().skip(1) {
            let Node::Map(other) = part.__node() else {
                return Err(lost_step());
            };
            agree_on_keys(first, other, index)?;
        }
        first.try_each(Order::ByKey, |key, _| {
            let value = |part: &'a dyn Read| {
                if let Node::Map(map) = part.__node() {
                    map.value_at(key)
                } else {
                    None
                }
            };
            let place = self.enter(at, Step::Key(key), value, |part| value(part)?.__host())?;
            build(self, &key, &place)
        })
    }

    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>> {
        let is_some = matches!(self.first_at(at), Node::Option(Some(_)));
        agree(self.parts_at(at), ErrorKind::Structure, |node| {
            matches!(node, Node::Option(Some(_))) == is_some
        })?;
        let inner = |part: &'a dyn Read| {
            if let Node::Option(inner) = part.__node() {
                inner
            } else {
                None
            }
        };
        is_some
            .then(|| self.enter(at, Step::Inner, inner, |part| inner(part)?.__host()))
            .transpose()
    }
}

/// The shape that every item has.
pub(super) fn same_shape<'a>(shapes: &[&'a TensorShape]) -> Result<&'a TensorShape> {
    match shapes.iter().position(|shape| *shape != shapes[0]) {
        Some(index) => Err(disagreement(
            ErrorKind::Shape,
            index,
            format_args!("shape {}", shapes[index]),
            shapes[0],
        )),
        None => Ok(shapes[0]),
    }
}
