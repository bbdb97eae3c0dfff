//! The type of a value that extype saved, from the spec in its file.

use std::collections::HashMap;

use extype::reflect::{Axis, Member, SpecView, StaticType, Variant};
use extype::{AnySpec, Error, ErrorKind, LeafSpec, Result, TensorShape};

use crate::generate::names;
use crate::generate::types::{Container, Field, FieldId, LeafKind, Ranks, Record, Size, Type};

pub struct SpecReader<'a> {
    pub exact: bool,
    /// By size, the first name that the saved types gave to it.
    pub size_names: &'a mut HashMap<usize, String>,
}

impl SpecReader<'_> {
    pub fn type_of(&mut self, spec: &AnySpec) -> Result<Type> {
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
        &mut self,
        container: Container,
        items: impl Iterator<Item = &'s AnySpec>,
    ) -> Result<Type> {
        let items = items
            .map(|item| self.type_of(item))
            .collect::<Result<_>>()?;
        Type::of_items(container, items, Ranks::MayDiffer)
            .ok_or_else(|| unsupported("items of one type", "several"))
    }

    fn record(&mut self, variant: Variant<'_>, specs: &[AnySpec]) -> Result<Type> {
        let is_enum = variant.record().is_enum();
        if is_enum && !names::is_identifier(variant.name()) {
            return Err(unsupported(
                "a variant with a name that Rust allows",
                format_args!("{:?}", variant.name()),
            ));
        }
        let mut fields = Vec::new();
        for (member, spec) in variant.members().zip(specs) {
            self.note_size_names(member, spec);
            let id = FieldId {
                variant: variant.name().into(),
                key: member.key().map(Into::into),
                name: Some(member.name().into()),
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
            variants,
            fields,
            is_implied: false,
        }))
    }

    fn note_size_names(&mut self, member: Member<'_>, spec: &AnySpec) {
        let (Some(pattern), SpecView::Leaf(LeafSpec::Tensor(tensor))) =
            (member.shape(), SpecView::of(spec))
        else {
            return;
        };
        // From the end, since a `..` tends to come first.
        let dims = tensor
            .shape()
            .as_fully_defined()
            .unwrap_or_default()
            .iter()
            .rev();
        for (axis, &size) in Axis::list(&pattern).into_iter().rev().zip(dims) {
            let Axis::One { name, .. } = axis else { break };
            if let Some(name) = name.filter(|name| names::is_identifier(name)) {
                self.size_names.entry(size).or_insert_with(|| name.into());
            }
        }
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
