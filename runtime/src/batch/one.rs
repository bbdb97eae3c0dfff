//! Builds a value from a part of each tensor of another.

use std::any::Any;
use std::ops::Range;

use super::Scope;
use crate::error::Result;
use crate::field::{
    Build, BuildEntry, CustomBatcher, Describe, Field, LeafInfo, LeafRef, Node, Order, OwnedLeaf, Record,
    RecordInfo, Source, Start, Step, lost_step,
};
use crate::scalar::{StaticRef, StaticType};
use crate::spec::TensorShape;
use crate::tensor::DynTensor;

/// Which part of each tensor is kept.
pub(super) trait Cut {
    type Scope: Scope;

    fn leaf(&mut self, scope: &Self::Scope, leaf: LeafRef<'_>) -> Result<OwnedLeaf>;

    /// The row, if `leaf` does no more than take one.
    #[inline]
    fn plain_row(&self) -> Option<usize> {
        None
    }

    fn shape(&mut self, shape: &TensorShape) -> Result<TensorShape>;

    /// `None` goes on field by field.
    fn custom(&mut self, batcher: &CustomBatcher, batch: &dyn Record) -> Result<Option<Box<dyn Any>>>;
}

#[inline(always)]
pub(super) fn cut<T: Field, C: Cut>(value: &T, operation: &mut C, scope: &C::Scope) -> Result<T> {
    T::__build(&mut One { node: value.__node(), operation, scope })
}

struct One<'s, 'a, C: Cut> {
    node: Node<'a>,
    operation: &'s mut C,
    scope: &'s C::Scope,
}

impl<C: Cut> One<'_, '_, C> {
    #[inline]
    fn descend(&mut self, step: Step<'_>, node: Node<'_>, build: Build<'_>) -> Result<()> {
        build(&mut One { node, operation: self.operation, scope: &self.scope.enter(step) })
    }
}

impl<C: Cut> Source for One<'_, '_, C> {
    fn leaf(&mut self, _: LeafInfo) -> Result<OwnedLeaf> {
        if let Node::Leaf(leaf) = self.node {
            self.operation.leaf(self.scope, leaf)
        } else {
            Err(lost_step())
        }
    }

    fn scalar(&mut self, _: StaticType) -> Result<StaticRef<'_>> {
        if let Node::Static(_, value) = self.node { Ok(value) } else { Err(lost_step()) }
    }

    fn shape(&mut self) -> Result<TensorShape> {
        if let Node::Shape(shape) = self.node { self.operation.shape(shape) } else { Err(lost_step()) }
    }

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start> {
        let Node::Record(record) = self.node else { return Err(lost_step()) };
        let Some(batcher) = info.batcher else { return Ok(Start::Variant(record.variant)) };
        Ok(self.operation.custom(batcher, record.value)?.map_or(Start::Variant(record.variant), Start::Whole))
    }

    fn field(&mut self, _: &'static RecordInfo, _: usize, index: usize, build: Build<'_>) -> Result<()> {
        let Node::Record(record) = self.node else { return Err(lost_step()) };
        self.descend(Step::Field(record, index), record.field(index), build)
    }

    fn row_field(&self, index: usize) -> Option<(&DynTensor, usize)> {
        let row = self.operation.plain_row()?;
        let Node::Record(record) = &self.node else { return None };
        let Node::Leaf(LeafRef { host: Some(tensor), .. }) = record.field(index) else { return None };
        Some((tensor, row))
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        if let Node::Sequence(items) = self.node { Ok(items.count()) } else { Err(lost_step()) }
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        let Node::Sequence(items) = self.node else { return Err(lost_step()) };
        self.descend(Step::Index(index), items.item(index), build)
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        let Node::Map(map) = self.node else { return Err(lost_step()) };
        map.try_each(Order::ByKey, |key, node| {
            self.descend(Step::Key(key), node, &mut |source| build(key, source))
        })
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        if let Node::Option(Some(inner)) = self.node {
            self.descend(Step::Inner, inner.read(), build)
        } else {
            Ok(())
        }
    }
}

impl LeafRef<'_> {
    #[inline]
    pub(super) fn row(self, index: usize) -> Result<OwnedLeaf> {
        self.host.map_or_else(|| self.any.row(index), |host| host.index(index).map(OwnedLeaf::Host))
    }

    pub(super) fn slice(self, axis: usize, range: Range<usize>) -> Result<OwnedLeaf> {
        match self.host {
            Some(host) => host.slice_axis(axis, range).map(OwnedLeaf::Host),
            None => self.any.sliced(axis, range),
        }
    }
}

impl OwnedLeaf {
    /// A range along each of several axes.
    pub(super) fn slice_each(self, ranges: impl IntoIterator<Item = (usize, Range<usize>)>) -> Result<Self> {
        ranges.into_iter().try_fold(self, |leaf, (axis, range)| match leaf {
            Self::Host(host) => host.slice_axis(axis, range).map(Self::Host),
            Self::Boxed(any) => any.sliced(axis, range),
            Self::Parts(_) => Err(lost_step()),
        })
    }
}
