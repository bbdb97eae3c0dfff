//! Specs from types: the spec of all of a type's values, and a given spec narrowed to a type.

use std::any::TypeId;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{OwnedStatic, StaticRef, StaticType};
use crate::field::wrong_length;
use crate::field::{LeafInfo, RecordInfo, TypeInfo};
use crate::spec::{
    AnySpec, DTypeRule, FieldDeclaration, Layout, MapSpec, RecordSpec, Shared, SpecNode, SpecStep,
    TensorShape, TensorSpec,
};
use crate::tensor::wrong_dtype;

/// The field whose attributes reach a leaf.
type Attributes<'a> = Option<&'a FieldDeclaration>;

/// The types that a walk is inside of.
#[derive(Default)]
struct Enclosing(Vec<TypeId>);

pub(crate) fn declared_spec(info: TypeInfo) -> AnySpec {
    Enclosing::default().declared(info, None)
}

/// `spec` with all that the type declares; an error if no value of the type could fit it.
pub(crate) fn conform(spec: &AnySpec, info: TypeInfo) -> Result<AnySpec> {
    let narrowed = Enclosing::default().narrowed(spec, info, None)?;
    narrowed.check_feasible()?;
    Ok(narrowed)
}

/// A part of a typed spec, made to stand alone: what referred to a type outside it is spelled out.
pub(crate) fn rerooted(spec: &AnySpec, info: TypeInfo) -> AnySpec {
    Enclosing::default()
        .narrowed(spec, info, None)
        .unwrap_or_else(|_| spec.clone())
}

impl Enclosing {
    fn inside<R>(&mut self, record: &RecordInfo, walk: impl FnOnce(&mut Self) -> R) -> R {
        self.0.push((record.id)());
        let result = walk(self);
        self.0.pop();
        result
    }

    fn declared(&mut self, info: TypeInfo, attributes: Attributes<'_>) -> AnySpec {
        AnySpec(match info {
            TypeInfo::Leaf(leaf) => SpecNode::Leaf(leaf.layout, declared_leaf(leaf, attributes)),
            TypeInfo::Static(ty) => SpecNode::Static(
                ty,
                (ty == StaticType::Unit).then_some(OwnedStatic::Plain(StaticRef::Unit)),
            ),
            TypeInfo::Shape => SpecNode::Shape(TensorShape::unknown()),
            // A tuple has no name to refer to, and recurs only through a type that has one.
            TypeInfo::Record(record)
                if !record.declaration.name.is_empty() && self.0.contains(&(record.id)()) =>
            {
                SpecNode::Recursive(record.declaration.name.clone())
            }
            TypeInfo::Record(record) => self.inside(record, |inner| {
                let declaration = &record.declaration;
                let variants =
                    declaration
                        .variants
                        .iter()
                        .zip(record.fields)
                        .map(|(variant, infos)| {
                            let fields = variant.fields.iter().zip(*infos);
                            fields
                                .map(|(field, info)| inner.declared((info.describe)(), Some(field)))
                                .collect()
                        });
                let variants = variants.enumerate().collect();
                SpecNode::Record(RecordSpec {
                    declaration: Shared::Static(declaration),
                    variants,
                })
            }),
            TypeInfo::Sequence { element, len } => {
                let element = self.declared(element(), attributes);
                match len {
                    Some(len) => SpecNode::Items(std::iter::repeat_n(element, len).collect()),
                    None => SpecNode::Repeated(element.into()),
                }
            }
            TypeInfo::Map { key, value } => SpecNode::Map(MapSpec::new(
                key,
                [].into(),
                Some(self.declared(value(), attributes).into()),
            )),
            TypeInfo::Option(inner) => SpecNode::Option {
                none: true,
                some: Some(self.declared(inner(), attributes).into()),
            },
        })
    }

    fn narrowed(
        &mut self,
        spec: &AnySpec,
        info: TypeInfo,
        attributes: Attributes<'_>,
    ) -> Result<AnySpec> {
        let child = match (&spec.0, info) {
            (SpecNode::Leaf(layout, spec), TypeInfo::Leaf(leaf))
                if *layout == leaf.layout
                    || matches!(
                        (layout, leaf.layout),
                        (Layout::Ragged(_), Layout::Ragged(_))
                    ) =>
            {
                return Ok(AnySpec(SpecNode::Leaf(
                    *layout,
                    narrow_leaf(spec, leaf, attributes)?,
                )));
            }
            (SpecNode::Static(found, _), TypeInfo::Static(ty)) if *found == ty => {
                return Ok(spec.clone());
            }
            (SpecNode::Shape(_), TypeInfo::Shape) => return Ok(spec.clone()),
            (SpecNode::Recursive(name), TypeInfo::Record(record))
                if *name == record.declaration.name =>
            {
                return Ok(self.declared(info, None));
            }
            (SpecNode::Record(found), TypeInfo::Record(record))
                if found.declaration.has_layout_of(&record.declaration) =>
            {
                return self.inside(record, |inner| inner.narrowed_record(found, record));
            }
            (SpecNode::Items(items), TypeInfo::Sequence { len: Some(len), .. })
                if items.len() != len =>
            {
                return Err(wrong_length(len, items.len()));
            }
            (SpecNode::Repeated(element), TypeInfo::Sequence { len: Some(len), .. }) => {
                let items = std::iter::repeat_n(AnySpec::clone(element), len).collect();
                return self.narrowed(&AnySpec(SpecNode::Items(items)), info, attributes);
            }
            (SpecNode::Items(_) | SpecNode::Repeated(_), TypeInfo::Sequence { element, .. }) => {
                element
            }
            (SpecNode::Map(map), TypeInfo::Map { key, value }) if map.key == key => value,
            (SpecNode::Option { .. }, TypeInfo::Option(inner)) => inner,
            _ => {
                let expected = self.declared(info, None).title();
                return Err(Error::mismatch(
                    ErrorKind::Structure,
                    expected,
                    spec.title(),
                ));
            }
        };
        spec.map_children(|_, spec| self.narrowed(spec, child(), attributes))
    }

    fn narrowed_record(
        &mut self,
        found: &RecordSpec,
        record: &'static RecordInfo,
    ) -> Result<AnySpec> {
        let declaration = Shared::Static(&record.declaration);
        let spec = AnySpec(SpecNode::Record(RecordSpec {
            declaration,
            variants: found.variants.clone(),
        }));
        spec.map_children(|step, spec| {
            let SpecStep::Field { variant, index, .. } = step else {
                return Ok(spec.clone());
            };
            let field = &record.declaration.variants[variant].fields[index];
            self.narrowed(
                spec,
                (record.fields[variant][index].describe)(),
                Some(field),
            )
        })
    }
}

/// The spec of every leaf of this type in this field.
pub(crate) fn declared_leaf(leaf: LeafInfo, attributes: Attributes<'_>) -> TensorSpec {
    // Attributes that contradict the leaf's type fail each value's own check.
    narrow_leaf(&TensorSpec::any(), leaf, attributes)
        .unwrap_or(TensorSpec::of(leaf.dtype, TensorShape::unknown()))
}

/// Adds the dtype and the rank that the leaf's type and its field's attributes fix.
fn narrow_leaf(
    spec: &TensorSpec,
    leaf: LeafInfo,
    attributes: Attributes<'_>,
) -> Result<TensorSpec> {
    let mut spec = spec.clone();
    let rule = attributes.and_then(|field| field.dtype);
    for declared in [leaf.dtype, rule.and_then(DTypeRule::exact)]
        .into_iter()
        .flatten()
    {
        if let Some(found) = spec.dtype.filter(|&found| found != declared) {
            return Err(wrong_dtype(declared, found));
        }
        spec.dtype = Some(declared);
    }
    if let Some((rule, found)) = rule
        .zip(spec.dtype)
        .filter(|&(rule, found)| !rule.admits(found))
    {
        return Err(rule.refusal(found));
    }
    if let Some(rank) = leaf.rank {
        spec.shape = spec.shape.with_rank(rank)?;
    }
    // A shape that contradicts the pattern is left for `check_feasible`, which explains it better.
    if let Some(outline) = attributes.and_then(|field| Some(field.pattern.as_ref()?.outline()))
        && let Some(shape) = spec.shape.intersect(&outline)
    {
        // A merge across ranks gives `[..]`. A shape that says only what is declared is
        // written that way too, so that specs which mean the same are equal.
        let adds_nothing = shape.rank().is_none() && shape == outline;
        spec.shape = if adds_nothing {
            TensorShape::unknown()
        } else {
            shape
        };
    }
    Ok(spec)
}
