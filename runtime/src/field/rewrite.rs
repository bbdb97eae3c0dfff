//! Building a value from one or more others of its structure, node by node, with new leaves.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;

use super::traits::{Field, RecordStart, Source, build_items};
use super::walk::{CustomBatcher, Describe, LeafInfo, LeafRef, Node, Order, OwnedLeaf, Read};
use super::walk::{RecordInfo, RecordRef, Scope, Step, TypedLeaf};
use super::walk::{key_mismatch, lost_step, same_kind};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::spec::TensorShape;

/// How the leaves of `N` inputs become those of the result. All else is that of the first input.
pub(crate) trait Rewrite<const N: usize = 1> {
    type Scope: Scope;

    /// Whether the inputs must agree on their statics.
    const COMPARES_STATICS: bool = true;

    fn leaf<L: TypedLeaf>(&mut self, scope: &Self::Scope, inputs: [&dyn Read; N]) -> Result<L>;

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

    /// A `Vec` made whole from `input`, which is one of the same type. `None` goes on item by item.
    #[inline(always)]
    fn entries<T: Field>(&mut self, _: &Self::Scope, _input: &dyn Read) -> Result<Option<Vec<T>>> {
        Ok(None)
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
        &RewritePlace { inputs, scope },
    )
}

/// A rewrite whose leaves come from a closure, which is told the type that is wanted.
struct ReplaceLeaves<S, F>(F, PhantomData<S>);

impl<S: Scope, F> Rewrite for ReplaceLeaves<S, F>
where
    F: FnMut(&S, [LeafRef<'_>; 1], LeafInfo) -> Result<OwnedLeaf>,
{
    type Scope = S;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf<L: TypedLeaf>(&mut self, scope: &S, [input]: [&dyn Read; 1]) -> Result<L> {
        let Node::Leaf(leaf) = input.__node() else {
            return Err(unlike("a tensor", input));
        };
        L::from_owned(self.0(scope, [leaf], L::info())?)
    }
}

#[inline(always)]
pub(crate) fn replace_leaves<T: Field, S: Scope>(
    input: [&dyn Read; 1],
    scope: S,
    change: impl FnMut(&S, [LeafRef<'_>; 1], LeafInfo) -> Result<OwnedLeaf>,
) -> Result<T> {
    rewrite(input, &mut ReplaceLeaves(change, PhantomData), scope)
}

struct Rewriter<'r, 'a, R, const N: usize>(&'r mut R, PhantomData<&'a dyn Read>);

struct RewritePlace<'a, S, const N: usize> {
    inputs: [&'a dyn Read; N],
    scope: S,
}

// A debug build gives each inlined call its own stack slots, which a recursive type cannot afford.
impl<S: Scope, const N: usize> RewritePlace<'_, S, N> {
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

/// For a type that is built from a value of another.
#[cold]
fn unlike(expected: impl Display, found: &dyn Read) -> Error {
    Error::mismatch(ErrorKind::Structure, expected, found.__node().title())
}

impl<'a, R: Rewrite<N>, const N: usize> Source for Rewriter<'_, 'a, R, N> {
    type Place = RewritePlace<'a, R::Scope, N>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        self.0.leaf(&at.scope, at.inputs)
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
    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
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
            return Ok(RecordStart::Whole(whole));
        }
        Ok(RecordStart::Variant(variant))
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
        let built = RecordRef {
            value,
            info,
            variant,
        };
        // The input may be of another type, with names of its own in files.
        let record = match R::Scope::READS_NAMES {
            true => value.__node().as_record().unwrap_or(built),
            false => built,
        };
        let scope = at.scope.enter(Step::Field(record, index));
        Ok(Some(at.child(index, scope)))
    }

    fn sequence(&mut self, at: &Self::Place, _: Describe) -> Result<usize> {
        at.agree()?;
        match at.inputs[0].__node() {
            Node::Sequence(items) => Ok(items.count()),
            _ => Err(unlike("a sequence", at.inputs[0])),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        Ok(at.child(index, at.scope.enter(Step::Index(index))))
    }

    #[inline]
    fn items<T: Field>(&mut self, at: &Self::Place) -> Result<Vec<T>> {
        match self.0.entries(&at.scope, at.inputs[0])? {
            Some(entries) => Ok(entries),
            None => build_items(self, at),
        }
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
                &RewritePlace {
                    inputs,
                    scope: at.scope.enter(Step::Key(*key)),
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
        Ok(Some(RewritePlace {
            inputs,
            scope: at.scope.enter(Step::Inner),
        }))
    }
}
