//! Building a value from one or two others, node by node, with new leaves.

use super::mismatch::{key_mismatch, same_kind};
use crate::error::{Error, ErrorKind, Result};
use crate::field::{
    Build, BuildEntry, Describe, Field, LeafInfo, LeafRef, Node, Order, OwnedLeaf, RecordInfo, Source, Start,
    Step,
};
use crate::path::Path;
use crate::scalar::{StaticRef, StaticType};
use crate::spec::TensorShape;
use crate::text::brief;

/// Makes the leaf that `LeafInfo` describes from the leaf of each input.
pub(super) type Change<'a, const N: usize> =
    dyn FnMut(&Path, [LeafRef<'_>; N], LeafInfo) -> Result<OwnedLeaf> + 'a;

/// Whether a [`Change`] reads its path, which costs time to keep.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Paths {
    Kept,
    Unused,
}

/// The `T` with the structure and statics that `inputs` share, and the leaves that `change` makes.
pub(super) fn rewrite<T: Field, const N: usize>(
    inputs: [Node<'_>; N],
    paths: Paths,
    change: &mut Change<'_, N>,
) -> Result<T> {
    T::__build(&mut Rewrite { nodes: inputs, paths, path: &mut Path::default(), change })
}

struct Rewrite<'a, 'b, const N: usize> {
    nodes: [Node<'a>; N],
    paths: Paths,
    path: &'a mut Path,
    change: &'a mut Change<'b, N>,
}

impl<'a, const N: usize> Rewrite<'a, '_, N> {
    #[inline(always)]
    fn descend(
        &mut self,
        step: Step<'_>,
        nodes: [Node<'_>; N],
        build: impl FnOnce(&mut dyn Source) -> Result<()>,
    ) -> Result<()> {
        let Self { paths, path, change, .. } = self;
        let visit =
            |path: &mut Path| build(&mut Rewrite { nodes, paths: *paths, path, change: &mut **change });
        if *paths == Paths::Kept { path.with(step.segment(), visit) } else { visit(path) }
    }

    /// What `pick` finds in each input, once they agree with each other.
    #[inline(always)]
    fn each<R: Copy>(&self, expected: &str, pick: impl Fn(Node<'a>) -> Option<R>) -> Result<[R; N]> {
        let mut picked = [pick(self.nodes[0]).ok_or_else(|| self.unlike(expected))?; N];
        for (slot, &other) in picked.iter_mut().zip(&self.nodes).skip(1) {
            same_kind(self.nodes[0], other)?;
            *slot = pick(other).ok_or_else(|| self.unlike(expected))?;
        }
        Ok(picked)
    }

    /// For a type that is built from a value of another.
    #[cold]
    fn unlike(&self, expected: impl std::fmt::Display) -> Error {
        Error::mismatch(ErrorKind::Structure, expected, self.nodes[0].title())
    }
}

impl<const N: usize> Source for Rewrite<'_, '_, N> {
    fn leaf(&mut self, info: LeafInfo) -> Result<OwnedLeaf> {
        let leaves =
            self.each("a tensor", |node| if let Node::Leaf(leaf) = node { Some(leaf) } else { None })?;
        (self.change)(self.path, leaves, info)
    }

    fn scalar(&mut self, ty: StaticType) -> Result<StaticRef<'_>> {
        let values = self.each(ty.name(), |node| match node {
            Node::Static(found, value) if found == ty => Some(value),
            _ => None,
        });
        Ok(values?[0])
    }

    fn shape(&mut self) -> Result<TensorShape> {
        Ok(self.each("a shape", |node| if let Node::Shape(shape) = node { Some(shape) } else { None })?[0]
            .clone())
    }

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start> {
        match self.nodes[0] {
            Node::Record(record)
                if std::ptr::eq(record.info, info)
                    || record.declaration().has_layout_of(&info.declaration) =>
            {
                self.nodes[1..].iter().try_for_each(|&other| same_kind(self.nodes[0], other))?;
                Ok(Start::Variant(record.variant))
            }
            _ => Err(self.unlike(brief(info.declaration.title()))),
        }
    }

    fn field(&mut self, _: &'static RecordInfo, _: usize, index: usize, build: Build<'_>) -> Result<()> {
        let Node::Record(first) = self.nodes[0] else { return Err(self.unlike("a struct")) };
        let child = |node| if let Node::Record(record) = node { record.field(index) } else { node };
        self.descend(Step::Field(first, index), self.nodes.map(child), build)
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        Ok(self
            .each("a sequence", |node| if let Node::Sequence(items) = node { Some(items) } else { None })?[0]
            .count())
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        let child = |node| if let Node::Sequence(items) = node { items.item(index) } else { node };
        self.descend(Step::Index(index), self.nodes.map(child), build)
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        let maps = self.each("a map", |node| if let Node::Map(map) = node { Some(map) } else { None })?;
        // The first map is walked in place, and the others beside it.
        let mut others: Vec<_> = maps[1..].iter().map(|&map| (map, map.entries().into_iter())).collect();
        maps[0].try_each_ref(Order::ByKey, |&key, child| {
            let mut nodes = [*child; N];
            for (node, (map, entries)) in nodes[1..].iter_mut().zip(&mut others) {
                let entry = entries.next().filter(|entry| entry.0 == key);
                *node = entry.ok_or_else(|| key_mismatch(maps[0], *map))?.1;
            }
            self.descend(Step::Key(key), nodes, |source| build(key, source))
        })
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        if self.each("an option", |node| if let Node::Option(inner) = node { Some(inner) } else { None })?[0]
            .is_none()
        {
            return Ok(());
        }
        let child = |node| if let Node::Option(Some(inner)) = node { inner.read() } else { node };
        self.descend(Step::Inner, self.nodes.map(child), build)
    }
}
