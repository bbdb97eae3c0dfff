//! Builds one value from several of the same structure.

use std::any::Any;
use std::fmt::Display;

use super::Scope;
use crate::error::{Error, ErrorKind, Result};
use crate::field::{
    AnyLeaf, Build, BuildEntry, CustomBatcher, Describe, Field, LeafInfo, LeafRef, Node, Order, OwnedLeaf,
    Record, RecordInfo, Source, Start, Step, TypeInfo, lost_step,
};
use crate::scalar::{StaticRef, StaticType};
use crate::spec::TensorShape;
use crate::tensor::{DynTensor, no_items};

/// How the items' tensors become one.
pub(super) trait Combine {
    type Scope: Scope;

    fn leaves(&mut self, scope: &Self::Scope, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf>;

    fn shapes(&mut self, scope: &Self::Scope, shapes: &[&TensorShape]) -> Result<TensorShape>;

    /// `None` goes on field by field.
    fn custom(&mut self, batcher: &CustomBatcher, items: &[&dyn Record]) -> Result<Option<Box<dyn Any>>>;
}

/// The leaf at one path of each item. One of the two lists is empty.
#[derive(Clone, Copy)]
pub(super) struct Leaves<'s, 'a> {
    pub(super) first: LeafRef<'a>,
    hosts: &'s [&'a DynTensor],
    others: &'s [Node<'a>],
}

impl<'s, 'a> Leaves<'s, 'a> {
    pub(super) fn iter(self) -> impl Iterator<Item = LeafRef<'a>> + use<'s, 'a> {
        let others = self
            .others
            .iter()
            .filter_map(|node| if let Node::Leaf(leaf) = node { Some(*leaf) } else { None });
        self.hosts.iter().map(|&host| LeafRef::dense(host)).chain(others)
    }

    /// Their storage, if they are our own tensors.
    #[inline]
    pub(super) fn hosts(self) -> Option<impl ExactSizeIterator<Item = &'a DynTensor> + Clone + use<'s, 'a>> {
        self.first.host.map(|_| self.hosts.iter().copied())
    }

    pub(super) fn erased(self) -> Vec<&'a dyn AnyLeaf> {
        self.iter().map(|leaf| leaf.any).collect()
    }
}

#[inline(always)]
fn host<'a>(node: &Node<'a>) -> Option<&'a DynTensor> {
    if let Node::Leaf(leaf) = node { leaf.host } else { None }
}

pub(super) fn combine<'a, T: Field, C: Combine>(
    items: impl IntoIterator<Item = &'a T>,
    operation: &mut C,
    scope: &C::Scope,
) -> Result<T> {
    let mut scratch = Scratch { nodes: items.into_iter().map(T::__node).collect(), hosts: Vec::new() };
    if scratch.nodes.is_empty() {
        return Err(no_items());
    }
    if let Some(first) = host(&scratch.nodes[0]) {
        scratch.hosts = scratch.nodes.iter().map(|node| host(node).unwrap_or(first)).collect();
    }
    T::__build(&mut Many { count: scratch.nodes.len(), scratch: &mut scratch, operation, scope })
}

/// What all levels of a walk share.
struct Scratch<'a> {
    /// A stack, with one node of each item for each level.
    nodes: Vec<Node<'a>>,
    /// At one of our own tensors, that of each item. They bypass the stack, as a pointer is much quicker
    /// to move than a node.
    hosts: Vec<&'a DynTensor>,
}

/// One node of each item: the last `count` on the stack.
struct Many<'s, 'a, C: Combine> {
    scratch: &'s mut Scratch<'a>,
    count: usize,
    operation: &'s mut C,
    scope: &'s C::Scope,
}

#[cold]
pub(super) fn disagreement(kind: ErrorKind, index: usize, found: impl Display, first: impl Display) -> Error {
    Error::new(kind, format_args!("item {index} has {found}, but item 0 has {first}"))
}

impl<'a, C: Combine> Many<'_, 'a, C> {
    #[inline]
    fn nodes(&self) -> &[Node<'a>] {
        &self.scratch.nodes[self.scratch.nodes.len() - self.count..]
    }

    /// Fails on the first item whose node is not `like` that of item 0.
    #[inline]
    fn agree(&self, kind: ErrorKind, like: impl Fn(&Node<'a>) -> bool) -> Result<()> {
        let nodes = self.nodes();
        match nodes.iter().position(|node| !like(node)) {
            Some(index) => Err(disagreement(kind, index, nodes[index].title(), nodes[0].title())),
            None => Ok(()),
        }
    }

    /// Builds from one child of each node.
    #[inline]
    fn descend(
        &mut self,
        step: Step<'_>,
        child: impl Fn(&Node<'a>) -> Option<Node<'a>>,
        build: Build<'_>,
    ) -> Result<()> {
        let Scratch { nodes, hosts } = self.scratch;
        let (top, start) = (nodes.len(), nodes.len() - self.count);
        if let Some(first) = child(&nodes[start]).as_ref().and_then(host) {
            // The items have one type, so the fallback is never taken.
            hosts.extend(
                nodes[start..].iter().map(|node| child(node).as_ref().and_then(host).unwrap_or(first)),
            );
        } else {
            nodes.reserve(self.count);
            for at in start..top {
                let node = child(&nodes[at]).ok_or_else(lost_step)?;
                nodes.push(node);
            }
        }
        let scope = self.scope.enter(step);
        build(&mut Many {
            scratch: self.scratch,
            count: self.count,
            operation: self.operation,
            scope: &scope,
        })?;
        self.scratch.nodes.truncate(top);
        self.scratch.hosts.clear();
        Ok(())
    }
}

impl<C: Combine> Source for Many<'_, '_, C> {
    fn leaf(&mut self, _: LeafInfo) -> Result<OwnedLeaf> {
        let Scratch { nodes, hosts } = &*self.scratch;
        let leaves = match (hosts.first(), &nodes[nodes.len() - self.count..]) {
            (Some(&first), _) => Leaves { first: LeafRef::dense(first), hosts, others: &[] },
            (None, others @ &[Node::Leaf(first), ..]) => Leaves { first, hosts, others },
            _ => return Err(lost_step()),
        };
        self.operation.leaves(self.scope, leaves)
    }

    fn scalar(&mut self, _: StaticType) -> Result<StaticRef<'_>> {
        let Node::Static(_, first) = self.nodes()[0] else { return Err(lost_step()) };
        let agreed =
            self.agree(ErrorKind::Static, |node| matches!(node, Node::Static(_, value) if *value == first));
        agreed.map_err(|error| {
            error.hint("a static field is shared by a batch; make it a tensor to vary it")
        })?;
        Ok(first)
    }

    fn shape(&mut self) -> Result<TensorShape> {
        let shape =
            |node: &Node<'_>| if let Node::Shape(shape) = node { Some((*shape).clone()) } else { None };
        let shapes: Vec<_> = self.nodes().iter().map(shape).collect::<Option<_>>().ok_or_else(lost_step)?;
        self.operation.shapes(self.scope, &shapes.iter().collect::<Vec<_>>())
    }

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start> {
        let Node::Record(first) = self.nodes()[0] else { return Err(lost_step()) };
        if let Some(batcher) = info.batcher {
            let nodes = self.scratch.nodes[self.scratch.nodes.len() - self.count..].iter();
            let items: Vec<_> = nodes
                .filter_map(|node| if let Node::Record(item) = node { Some(item.value) } else { None })
                .collect();
            if let Some(whole) = self.operation.custom(batcher, &items)? {
                return Ok(Start::Whole(whole));
            }
        }
        if info.declaration.is_enum {
            self.agree(
                ErrorKind::Structure,
                |node| matches!(node, Node::Record(item) if item.variant == first.variant),
            )?;
        }
        Ok(Start::Variant(first.variant))
    }

    fn field(&mut self, _: &'static RecordInfo, _: usize, index: usize, build: Build<'_>) -> Result<()> {
        let Node::Record(first) = self.nodes()[0] else { return Err(lost_step()) };
        let field = |node: &_| if let Node::Record(item) = *node { Some(item.field(index)) } else { None };
        self.descend(Step::Field(first, index), field, build)
    }

    fn sequence(&mut self, element: Describe, _: Option<usize>) -> Result<usize> {
        let Node::Sequence(first) = self.nodes()[0] else { return Err(lost_step()) };
        let count = first.count();
        self.agree(
            ErrorKind::Structure,
            |node| matches!(node, Node::Sequence(items) if items.count() == count),
        )
        .map_err(|error| match element() {
            TypeInfo::Static(_) => {
                error.hint("a `Vec` of static values is shared by a batch; make it a tensor to vary it")
            }
            _ => error,
        })?;
        Ok(count)
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        let item = |node: &_| if let Node::Sequence(items) = *node { Some(items.item(index)) } else { None };
        self.descend(Step::Index(index), item, build)
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        let Node::Map(first) = self.nodes()[0] else { return Err(lost_step()) };
        for (index, node) in self.nodes().iter().enumerate().skip(1) {
            let Node::Map(map) = *node else { return Err(lost_step()) };
            let has_all = || map.try_each(Order::Any, |key, _| first.lookup(key).map(drop).ok_or(())).is_ok();
            if map.count() != first.count() || !has_all() {
                let [found, expected] =
                    [(map, first), (first, map)].map(|(ours, theirs)| match ours.keys_not_in(theirs) {
                        own if own.is_empty() => "only the keys that both have".into(),
                        own => format!("the keys {own}"),
                    });
                return Err(disagreement(ErrorKind::Structure, index, found, expected));
            }
        }
        first.try_each(Order::ByKey, |key, _| {
            let value = |node: &_| if let Node::Map(map) = *node { map.lookup(key) } else { None };
            self.descend(Step::Key(key), value, &mut |source| build(key, source))
        })
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        let is_some = matches!(self.nodes()[0], Node::Option(Some(_)));
        self.agree(ErrorKind::Structure, |node| matches!(node, Node::Option(Some(_))) == is_some)?;
        let inner = |node: &_| if let Node::Option(inner) = *node { Some(inner?.read()) } else { None };
        if is_some { self.descend(Step::Inner, inner, build) } else { Ok(()) }
    }
}

/// The shape that every item has.
pub(super) fn same_shape<'a>(shapes: &[&'a TensorShape]) -> Result<&'a TensorShape> {
    match shapes.iter().position(|shape| *shape != shapes[0]) {
        Some(index) => {
            Err(disagreement(ErrorKind::Shape, index, format_args!("shape {}", shapes[index]), shapes[0]))
        }
        None => Ok(shapes[0]),
    }
}
