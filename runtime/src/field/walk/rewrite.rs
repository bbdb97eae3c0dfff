//! Building a value from one or more others of its structure, node by node, with new leaves.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;

use super::mismatch::{key_mismatch, same_kind};
use super::{CustomBatcher, Describe, LeafInfo, LeafRef, Node, Order, OwnedLeaf, Read, RecordInfo};
use super::{RecordRef, Source, Start, Step, lost_step};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::{Field, Leaf};
use crate::spec::TensorShape;

/// What an operation needs to know of the place where a walk is.
pub(crate) trait Scope: Sized {
    fn enter(&self, step: Step<'_>) -> Self;

    /// [`enter`](Self::enter) where the step costs time to find.
    #[inline(always)]
    fn enter_with<'a>(&self, step: impl FnOnce() -> Step<'a>) -> Self {
        self.enter(step())
    }

    /// [`enter_with`](Self::enter_with) for a field, which the type that is being built knows at no cost.
    #[inline(always)]
    fn enter_field<'a>(&self, _built: BuiltField, step: impl FnOnce() -> Step<'a>) -> Self {
        self.enter_with(step)
    }
}

/// The positions of a variant and of a field in it.
pub(crate) type BuiltField = (usize, usize);

impl Scope for () {
    #[inline]
    fn enter(&self, _: Step<'_>) {}

    #[inline(always)]
    fn enter_with<'a>(&self, _: impl FnOnce() -> Step<'a>) {}
}

/// How the leaves of `N` inputs become those of the result. All else is that of the first input.
pub(crate) trait Rewrite<const N: usize = 1> {
    type Scope: Scope;

    /// Whether the inputs must agree on their statics.
    const COMPARES_STATICS: bool = true;

    /// Makes the leaf that `target` describes.
    fn leaf(
        &mut self,
        scope: &Self::Scope,
        leaves: [LeafRef<'_>; N],
        target: LeafInfo,
    ) -> Result<OwnedLeaf>;

    /// [`leaf`](Self::leaf) for a dense target, where an operation can do without erasing it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<L: Leaf>(&mut self, scope: &Self::Scope, inputs: [&dyn Read; N]) -> Result<L> {
        self.leaf(scope, leaves(inputs)?, LeafInfo::dense::<L>())?
            .into_leaf()
    }

    fn shape(&mut self, _: &Self::Scope, shape: &TensorShape) -> Result<TensorShape> {
        Ok(shape.clone())
    }

    /// A `custom_batch` value made whole. `None` goes on field by field.
    fn custom(
        &mut self,
        _: &Self::Scope,
        _: &CustomBatcher,
        _: &dyn Read,
    ) -> Result<Option<Box<dyn Any>>> {
        Ok(None)
    }

    /// How many items to take of a sequence of `count`.
    #[inline(always)]
    fn item_count(&self, _: &Self::Scope, count: usize) -> Result<usize> {
        Ok(count)
    }

    /// Where item `index` of the result is in the input, `items`.
    #[inline(always)]
    fn item_position(&self, _: &Self::Scope, _items: &dyn Read, index: usize) -> usize {
        index
    }

    /// Fails if a map cannot be here.
    #[inline(always)]
    fn check_map(&self, _: &Self::Scope) -> Result<()> {
        Ok(())
    }
}

/// The `T` with the structure and statics that `inputs` share, and the leaves that `operation` makes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn rewrite<T: Field, R: Rewrite<N>, const N: usize>(
    inputs: [&dyn Read; N],
    operation: &mut R,
    scope: R::Scope,
) -> Result<T> {
    T::__build(
        &mut Rewriter(operation, PhantomData),
        &Place { inputs, scope },
    )
}

struct Rewriter<'r, 'a, R, const N: usize>(&'r mut R, PhantomData<&'a dyn Read>);

struct Place<'a, S, const N: usize> {
    inputs: [&'a dyn Read; N],
    scope: S,
}

// A debug build gives each inlined call its own stack slots, which a recursive type cannot afford.
impl<S: Scope, const N: usize> Place<'_, S, N> {
    /// Checks that the other inputs agree with the first, in all but their children and their tensors.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn agree(&self) -> Result<()> {
        for other in 1..N {
            same_kind(self.inputs[0].__node(), self.inputs[other].__node())?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn child(&self, index: usize, scope: S) -> Self {
        let mut inputs = self.inputs;
        for input in &mut inputs {
            *input = input.__child(index);
        }
        Self { inputs, scope }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn leaves<const N: usize>(inputs: [&dyn Read; N]) -> Result<[LeafRef<'_>; N]> {
    let Node::Leaf(first) = inputs[0].__node() else {
        return Err(unlike("a tensor", inputs[0]));
    };
    let mut leaves = [first; N];
    for other in 1..N {
        let Node::Leaf(leaf) = inputs[other].__node() else {
            return Err(unlike("a tensor", inputs[other]));
        };
        leaves[other] = leaf;
    }
    Ok(leaves)
}

/// For a type that is built from a value of another.
#[cold]
fn unlike(expected: impl Display, found: &dyn Read) -> Error {
    Error::mismatch(ErrorKind::Structure, expected, found.__node().title())
}

impl<'a, R: Rewrite<N>, const N: usize> Source for Rewriter<'_, 'a, R, N> {
    type Place = Place<'a, R::Scope, N>;

    fn leaf(&mut self, at: &Self::Place, info: LeafInfo) -> Result<OwnedLeaf> {
        self.0.leaf(&at.scope, leaves(at.inputs)?, info)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<L: Leaf>(&mut self, at: &Self::Place) -> Result<L> {
        self.0.dense(&at.scope, at.inputs)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar<'s>(&'s mut self, at: &'s Self::Place, ty: StaticType) -> Result<StaticRef<'s>> {
        if R::COMPARES_STATICS {
            at.agree()?;
        }
        match at.inputs[0].__node() {
            Node::Static(found, value) if found == ty => Ok(value),
            _ => Err(unlike(ty.name(), at.inputs[0])),
        }
    }

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape> {
        at.agree()?;
        let Node::Shape(shape) = at.inputs[0].__node() else {
            return Err(unlike("a shape", at.inputs[0]));
        };
        self.0.shape(&at.scope, shape)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<Start> {
        at.agree()?;
        let variant = match at.inputs[0].__node() {
            Node::Record(record) if record.declaration().has_fields_of(&info.declaration) => {
                record.variant
            }
            _ => return Err(unlike(info.declaration.brief_title(), at.inputs[0])),
        };
        if let Some(batcher) = info.batcher
            && let Some(whole) = self.0.custom(&at.scope, batcher, at.inputs[0])?
        {
            return Ok(Start::Whole(whole));
        }
        Ok(Start::Variant(variant))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let value = at.inputs[0];
        // The input may be of another type, with names of its own in files.
        let record = || {
            value.__node().as_record().unwrap_or(RecordRef {
                value,
                info,
                variant,
            })
        };
        let scope = at
            .scope
            .enter_field((variant, index), || Step::Field(record(), index));
        Ok(Some(at.child(index, scope)))
    }

    fn sequence(&mut self, at: &Self::Place, _: Describe) -> Result<usize> {
        at.agree()?;
        match at.inputs[0].__node() {
            Node::Sequence(items) => self.0.item_count(&at.scope, items.count()),
            _ => Err(unlike("a sequence", at.inputs[0])),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        let position = self.0.item_position(&at.scope, at.inputs[0], index);
        Ok(at.child(position, at.scope.enter(Step::Index(position))))
    }

    #[inline]
    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        at.agree()?;
        self.0.check_map(&at.scope)?;
        let Node::Map(first) = at.inputs[0].__node() else {
            return Err(unlike("a map", at.inputs[0]));
        };
        first.try_values(Order::ByKey, |key, value| {
            let mut inputs = [value; N];
            for (input, other) in inputs[1..].iter_mut().zip(&at.inputs[1..]) {
                let Node::Map(map) = other.__node() else {
                    return Err(lost_step());
                };
                *input = map.value_at(*key).ok_or_else(|| key_mismatch(first, map))?;
            }
            build(
                self,
                key,
                &Place {
                    inputs,
                    scope: at.scope.enter_with(|| Step::Key(*key)),
                },
            )
        })
    }

    #[inline]
    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>> {
        at.agree()?;
        let mut inputs = at.inputs;
        for input in &mut inputs {
            match input.__node() {
                Node::Option(Some(inner)) => *input = inner,
                Node::Option(None) => return Ok(None),
                _ => return Err(unlike("an option", *input)),
            }
        }
        Ok(Some(Place {
            inputs,
            scope: at.scope.enter(Step::Inner),
        }))
    }
}
