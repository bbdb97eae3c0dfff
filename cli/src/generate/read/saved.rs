//! The type of a value that extype saved, from the spec in its file.

use extype::reflect::{Member, SpecView, StaticType, Variant};
use extype::{AnySpec, Error, ErrorKind, LeafSpec, Result, TensorShape};

use crate::generate::names;
use crate::generate::types::{
    Container, Field, FieldAttributes, FieldId, LeafKind, Ranks, Record, Size, Type,
};

pub struct SpecReader {
    pub exact: bool,
}

impl SpecReader {
    pub fn type_of(&self, spec: &AnySpec) -> Result<Type> {
        Ok(match SpecView::of(spec) {
            SpecView::Leaf(LeafSpec::Tensor(spec)) => {
                Type::tensor(LeafKind::Dense, spec.dtype(), sizes(spec.shape()))
            }
            SpecView::Leaf(LeafSpec::Ragged(spec)) => {
                Type::tensor(LeafKind::Ragged, spec.dtype(), sizes(spec.shape()))
            }
            SpecView::Leaf(LeafSpec::Sparse(spec)) => {
                Type::tensor(LeafKind::Sparse, spec.dtype(), sizes(spec.shape()))
            }
            // A file has nothing of an opaque field.
            SpecView::Static(StaticType::Opaque, _) => Type::Static("()"),
            SpecView::Static(StaticType::DType, _) => Type::Static("extype::DType"),
            SpecView::Static(ty, _) => Type::Static(ty.name()),
            SpecView::Shape(_) => Type::Static("extype::TensorShape"),
            SpecView::Record(variants) if variants.len() == 1 => {
                self.record(variants[0].0, variants[0].1)?
            }
            SpecView::Sequence(items) => self.items(
                Container::Vec(self.exact.then_some(items.len())),
                items.iter(),
            )?,
            SpecView::Map { key, required, .. } => self.items(
                Container::Map(key.name()),
                required.into_iter().map(|(_, item)| item),
            )?,
            SpecView::Optional { some, .. } => some
                .map_or(Ok(Type::Unknown), |inner| self.type_of(inner))?
                .optional(),
            _ => return Err(unsupported("the spec of one value", spec)),
        })
    }

    fn items<'s>(
        &self,
        container: Container,
        items: impl Iterator<Item = &'s AnySpec>,
    ) -> Result<Type> {
        let items = items
            .map(|item| self.type_of(item))
            .collect::<Result<_>>()?;
        Type::of_items(container, items, Ranks::MayDiffer)
            .ok_or_else(|| unsupported("items of one type", "several"))
    }

    fn record(&self, variant: Variant<'_>, specs: &[AnySpec]) -> Result<Type> {
        let is_enum = variant.record().is_enum();
        if is_enum && !names::is_identifier(variant.name()) {
            return Err(unsupported(
                "a variant with a name that Rust allows",
                format_args!("{:?}", variant.name()),
            ));
        }
        let mut fields = Vec::new();
        for (member, spec) in variant.members().zip(specs) {
            let id = FieldId {
                variant: variant.name().into(),
                key: member.key().map(Into::into),
                name: Some(member.name().into()),
                saved: attributes(member),
            };
            fields.push(Field {
                id,
                ty: self.type_of(spec)?,
            });
        }
        let name = Some(variant.record().name())
            .filter(|name| !name.is_empty())
            .map(Into::into);
        let variants = Vec::from_iter(is_enum.then(|| variant.name().into()));
        Ok(Type::Record(Record {
            name,
            rows: variant.record().rows().map(Into::into),
            variants,
            fields,
            is_implied: false,
        }))
    }
}

fn attributes(member: Member<'_>) -> FieldAttributes {
    let axes = |pattern: String| {
        let list = pattern.trim_matches(['[', ']']);
        list.split_terminator(", ").map(Into::into).collect()
    };
    let ties = member.dims().into_iter();
    FieldAttributes {
        shape: member.pattern().map(axes),
        dims: ties.map(|(inner, outer)| (inner.into(), outer)).collect(),
        len: member.length(),
        is_shared: member.is_shared(),
    }
}

fn sizes(shape: &TensorShape) -> Option<Vec<Size>> {
    Some(
        shape
            .dims()?
            .into_iter()
            .map(|size| size.map_or(Size::Any, Size::Fixed))
            .collect(),
    )
}

fn unsupported(expected: &str, found: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format_args!("expected {expected}, found {found}"),
    )
}
