//! Builds one value from several of the same structure.

use std::any::Any;
use std::fmt::Display;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::{
    CustomBatcher, Describe, Field, LeafInfo, LeafRef, Mapping, Node, Order, OwnedLeaf, Read,
};
use crate::field::{RecordInfo, RecordStart, Scope, Source, Step, TypeInfo, TypedLeaf};
use crate::field::{build_items, dim_map, lost_step};
use crate::spec::{DimCursor, Layout, TensorShape, map_as_dim};
use crate::tensor::{DynTensor, no_items, reserve};

/// How the items' parts at one place become one.
pub(super) trait Combine {
    /// What it must know of a place, beyond its dims.
    type Scope: Scope;

    fn leaves<L: TypedLeaf>(&mut self, at: &JoinScope<Self>, leaves: &[&L]) -> Result<L>;

    fn shapes(&mut self, at: &JoinScope<Self>, shapes: &[&TensorShape]) -> Result<TensorShape>;

    /// `None` goes on field by field.
    fn custom(
        &mut self,
        at: &JoinScope<Self>,
        batcher: &CustomBatcher,
        items: &[&dyn Any],
    ) -> Result<Option<Box<dyn Any>>>;

    /// It fails if a sequence or a map cannot be here.
    fn sequences(&self, at: &JoinScope<Self>) -> Result<Sequences>;

    /// One list from the items' lists, where their length is the dim that is joined.
    fn entries<T: Clone>(&self, lists: &[&[T]]) -> Result<Vec<T>> {
        end_to_end(lists)
    }
}

pub(super) fn end_to_end<T: Clone>(lists: &[&[T]]) -> Result<Vec<T>> {
    let lengths = lists.iter().map(|list| list.len());
    let mut entries = reserve(lengths.fold(0, usize::saturating_add))?;
    lists
        .iter()
        .for_each(|list| entries.extend_from_slice(list));
    Ok(entries)
}

pub(super) type JoinScope<C> = (DimCursor<'static>, <C as Combine>::Scope);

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
    let parts: Vec<_> = items.into_iter().map(T::__erased).collect();
    let root = StackedParts {
        start: 0,
        count: parts.len(),
        scope: (dim_map::<T>().root(), scope),
    };
    T::__build(&mut Many::new(parts, operation)?, &root)
}

/// The items of a join, side by side.
struct Many<'o, 'a, C> {
    operation: &'o mut C,
    /// A stack, with one part of each item for each level of the walk.
    parts: Vec<&'a dyn Read>,
    /// At one of our own tensors, that of each item. They bypass the stack.
    hosts: Vec<&'a DynTensor>,
}

/// Where the items' parts at one place are on the stack.
struct StackedParts<S> {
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
    if first.all_pairs(other, |_, _| true) {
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
        })
    }

    #[inline]
    fn parts_at(&self, at: &StackedParts<JoinScope<C>>) -> &[&'a dyn Read] {
        &self.parts[at.start..][..at.count]
    }

    fn first_at(&self, at: &StackedParts<JoinScope<C>>) -> Node<'a> {
        self.parts[at.start].__node()
    }

    /// Goes to one child of each part, and forgets the places that were left.
    #[inline]
    fn enter(
        &mut self,
        at: &StackedParts<JoinScope<C>>,
        step: Step<'_>,
        child: impl Fn(&'a dyn Read) -> Option<&'a dyn Read>,
        host: impl Fn(&'a dyn Read) -> Option<&'a DynTensor>,
    ) -> Result<StackedParts<JoinScope<C>>> {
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
        Ok(StackedParts {
            start: at.start + at.count,
            count: at.count,
            scope: at.scope.enter(step),
        })
    }

    fn enter_child(
        &mut self,
        at: &StackedParts<JoinScope<C>>,
        step: Step<'_>,
        index: usize,
    ) -> Result<StackedParts<JoinScope<C>>> {
        self.enter(
            at,
            step,
            |parent| Some(parent.__child(index)),
            |parent| parent.__child_host(index),
        )
    }
}

impl<'a, C: Combine> Source for Many<'_, 'a, C> {
    type Place = StackedParts<JoinScope<C>>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        let LeafInfo {
            is_ours, layout, ..
        } = L::info();
        if is_ours && layout == Layout::Dense {
            let joined = self.operation.leaves(&at.scope, &self.hosts)?;
            return L::from_owned(OwnedLeaf::Host(joined));
        }
        let leaves = self.parts_at(at).iter().map(|&part| part.downcast::<L>());
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        self.operation.leaves(&at.scope, &leaves)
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

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
        let Node::Record(first) = self.first_at(at) else {
            return Err(lost_step());
        };
        if let Some(batcher) = info.batcher {
            let items = Vec::from_iter(self.parts_at(at).iter().map(|&part| part as &dyn Any));
            if let Some(whole) = self.operation.custom(&at.scope, batcher, &items)? {
                return Ok(RecordStart::Whole(whole));
            }
        }
        if info.declaration.is_enum {
            let is_same = |node: &Node<'_>| {
                node.as_record()
                    .is_some_and(|item| item.variant == first.variant)
            };
            agree(self.parts_at(at), ErrorKind::Structure, is_same)?;
        }
        Ok(RecordStart::Variant(first.variant))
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
        let is_same = |node: &Node<'_>| node.length() == Some(count);
        agree(self.parts_at(at), ErrorKind::Structure, is_same).map_err(|error| {
            match element() {
                TypeInfo::Static(_) if !at.scope.0.has_entries() => {
                    error.hint("a `Vec` that is not the rows is the same for a whole batch")
                }
                _ => error,
            }
        })?;
        Ok(count)
    }

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        self.enter_child(at, Step::Index(index), index)
    }

    fn items<T: Field>(&mut self, at: &Self::Place) -> Result<Vec<T>> {
        match self.operation.sequences(&at.scope)? {
            Sequences::SideBySide => return build_items(self, at),
            Sequences::Stacked => drop(self.sequence(at, T::__describe)?),
            Sequences::EndToEnd => {}
        }
        let lists = self.parts_at(at).iter();
        let lists = lists.map(|part| part.downcast::<Vec<T>>().map(Vec::as_slice));
        self.operation.entries(&lists.collect::<Result<Vec<_>>>()?)
    }

    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let Node::Map(first) = self.first_at(at) else {
            return Err(lost_step());
        };
        if self.operation.sequences(&at.scope)? != Sequences::SideBySide {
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
        }).map_err(|error| {
            error.hint("an `Option` belongs to the whole batch; give every item a value, or batch only items whose `Padder::group_key` is equal")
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
