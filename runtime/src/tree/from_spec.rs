//! Building the one value whose structure and statics a spec gives.

use std::fmt::Display;
use std::marker::PhantomData;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::{
    Describe, Field, OwnedLeaf, RecordInfo, RecordStart, Source, TypedLeaf, lost_step,
};
use crate::spec::{AnySpec, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::DynTensor;

/// Where the leaves come from, in order.
pub(crate) trait LeafSupply {
    fn dense(&mut self, spec: &TensorSpec) -> Result<DynTensor>;

    /// The tensors that a ragged or sparse leaf is made of.
    fn parts(&mut self, layout: Layout, spec: &TensorSpec) -> Result<Vec<DynTensor>>;
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn build_from_spec<T: Field>(spec: &AnySpec, supply: &mut impl LeafSupply) -> Result<T> {
    T::__build(&mut FromSpec(supply, PhantomData), &spec)
}

struct FromSpec<'s, 'a, S>(&'s mut S, PhantomData<&'a AnySpec>);

#[cold]
fn unusable(spec: &AnySpec, needed: impl Display) -> Error {
    Error::mismatch(
        ErrorKind::Structure,
        format_args!("a spec that gives {needed}"),
        spec.title(),
    )
}

impl<'a, S: LeafSupply> Source for FromSpec<'_, 'a, S> {
    type Place = &'a AnySpec;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leaf<L: TypedLeaf>(&mut self, spec: &Self::Place) -> Result<L> {
        L::from_owned(match (&spec.0, L::info().layout) {
            (SpecNode::Leaf(Layout::Dense, leaf), Layout::Dense) => {
                OwnedLeaf::Host(self.0.dense(leaf)?)
            }
            (SpecNode::Leaf(layout @ Layout::Sparse, leaf), Layout::Sparse)
            | (SpecNode::Leaf(layout @ Layout::Ragged(Some(_)), leaf), Layout::Ragged(_)) => {
                OwnedLeaf::Parts(self.0.parts(*layout, leaf)?)
            }
            (_, Layout::Dense) => return Err(unusable(spec, "a dense tensor")),
            (_, Layout::Sparse) => return Err(unusable(spec, "a sparse tensor")),
            _ => return Err(unusable(spec, "a ragged tensor with its ragged rank")),
        })
    }

    #[inline]
    fn scalar<'s>(&'s mut self, spec: &'s Self::Place, ty: StaticType) -> Result<StaticRef<'s>> {
        match &spec.0 {
            SpecNode::Static(found, Some(value)) if *found == ty => Ok(value.as_ref()),
            _ => Err(unusable(spec, format_args!("one {}", ty.name()))),
        }
    }

    fn shape(&mut self, spec: &Self::Place) -> Result<TensorShape> {
        match &spec.0 {
            SpecNode::Shape(shape) => Ok(shape.clone()),
            _ => Err(unusable(spec, "a shape")),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn record(&mut self, spec: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
        match &spec.0 {
            SpecNode::Record(record) if record.declaration.has_layout_of(&info.declaration) => {
                let [(variant, _)] = *record.variants else {
                    return Err(unusable(spec, "one variant"));
                };
                Ok(RecordStart::Variant(variant))
            }
            _ => Err(unusable(spec, info.declaration.brief_title())),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_field(
        &mut self,
        &spec: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let SpecNode::Record(record) = &spec.0 else {
            return Err(lost_step());
        };
        let field = &record.variants[0].1[index];
        let is_open = matches!(field.0, SpecNode::Static(_, None));
        let takes_default = is_open && info.declaration.variants[variant].fields[index].has_default;
        Ok((!takes_default).then_some(field))
    }

    fn sequence(&mut self, spec: &Self::Place, _: Describe) -> Result<usize> {
        match &spec.0 {
            SpecNode::Items(items) => Ok(items.len()),
            _ => Err(unusable(spec, "a sequence of one length")),
        }
    }

    #[inline]
    fn enter_item(&mut self, &spec: &Self::Place, index: usize) -> Result<Self::Place> {
        if let SpecNode::Items(items) = &spec.0 {
            Ok(&items[index])
        } else {
            Err(lost_step())
        }
    }

    #[inline]
    fn entries(
        &mut self,
        &spec: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let SpecNode::Map(map) = &spec.0 else {
            return Err(unusable(spec, "a map"));
        };
        if !map.has_fixed_keys() {
            let expected = "a spec that gives one set of keys";
            return Err(Error::mismatch(
                ErrorKind::Structure,
                expected,
                "optional keys",
            ));
        }
        map.entries
            .iter()
            .try_for_each(|entry| build(self, &entry.key.as_ref(), &&entry.spec))
    }

    #[inline]
    fn enter_some(&mut self, &spec: &Self::Place) -> Result<Option<Self::Place>> {
        match &spec.0 {
            SpecNode::Option {
                none: true,
                some: None,
            } => Ok(None),
            SpecNode::Option {
                none: false,
                some: Some(inner),
            } => Ok(Some(inner)),
            _ => Err(unusable(spec, "either `None` or `Some`")),
        }
    }
}
