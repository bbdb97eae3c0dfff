//! Which item of a list can stand for which type.

use super::spelling::can_start;
use crate::base::scalar::StaticType;
use crate::field::TypeInfo;
use crate::load::entry::Content;
use crate::load::list::{Holding, Keyed};
use crate::spec::{AnySpec, Layout, SpecNode};

/// Whether the two are one kind of thing, such as two enums or two sequences.
fn is_of_kind(spec: &AnySpec, info: TypeInfo) -> bool {
    match (&spec.0, info) {
        (SpecNode::Record(spec), TypeInfo::Record(ty)) => {
            spec.declaration.is_enum == ty.declaration.is_enum
        }
        (SpecNode::Static(ty, _), TypeInfo::Static(StaticType::Unit)) => *ty == StaticType::Unit,
        (SpecNode::Static(..) | SpecNode::Shape(_), TypeInfo::Static(_) | TypeInfo::Shape)
        | (SpecNode::Leaf(..), TypeInfo::Leaf(_))
        | (SpecNode::Items(_), TypeInfo::Sequence { .. })
        | (SpecNode::Map(_), TypeInfo::Map { .. })
        | (SpecNode::Option { .. }, TypeInfo::Option(_)) => true,
        _ => false,
    }
}

/// Whether the two are of one kind, inside any `Option`s, and records of one name.
pub(in crate::load) fn is_meant_for(spec: &AnySpec, info: TypeInfo) -> bool {
    match (&spec.0, info) {
        (SpecNode::Option { some, .. }, _) => some
            .as_deref()
            .is_none_or(|inner| is_meant_for(inner, info)),
        (_, TypeInfo::Option(inner)) => is_meant_for(spec, inner()),
        (SpecNode::Record(spec), TypeInfo::Record(ty)) => {
            spec.declaration.name == ty.declaration.name
        }
        _ => is_of_kind(spec, info),
    }
}

/// Whether a place of this type takes the item under its own key. It also takes one that can only
/// be a fault there, such as a `None` for a tensor, so that the fault is reported.
pub(super) fn takes(info: TypeInfo, item: &Keyed<'_>) -> bool {
    let is_dense = matches!(info, TypeInfo::Leaf(leaf) if leaf.layout == Layout::Dense);
    let content = match item.holds {
        Holding::Part(spec) => return is_of_kind(spec, info),
        Holding::Entry(entry, _) => &entry.content,
        _ => return is_dense,
    };
    match (content, info) {
        (_, TypeInfo::Option(_)) => *content == Content::None,
        (Content::Scalar(_), TypeInfo::Static(_)) => true,
        (Content::Scalar(_), TypeInfo::Record(record)) if record.declaration.is_enum => {
            // A string names a variant without fields. Any other is left to a variant that could
            // hold it.
            content.text().is_some_and(|text| {
                let mut variants = record.declaration.variants.iter();
                variants.any(|variant| variant.name == text && variant.fields.is_empty())
                    || !can_start(info, None)
            })
        }
        (Content::Variant(_), _) => {
            matches!(info, TypeInfo::Record(record) if record.declaration.is_enum)
        }
        _ => is_dense || !content.is_readable(),
    }
}
