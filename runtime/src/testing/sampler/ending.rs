//! The choices that make a value of a recursive type end.

use std::any::TypeId;

use crate::field::{RecordInfo, TypeInfo};
use crate::spec::FieldDeclaration;

/// Whether the type can hold one of these records.
pub(super) fn leads_to(info: TypeInfo, records: &[TypeId]) -> bool {
    info.any_within(
        |inner| matches!(inner, TypeInfo::Record(record) if records.contains(&(record.id)())),
    )
}

/// Whether a `Vec` or a map under this field's attributes may have no entries, as far as constants say.
pub(super) fn may_be_empty(field: &FieldDeclaration) -> bool {
    field.len.as_ref().is_none_or(|length| {
        let least = length
            .range
            .as_ref()
            .map_or(&length.size, |range| &range.start);
        least.constant().is_none_or(|least| least == 0)
    })
}

/// The variants whose values can nest the least.
pub(super) fn shallowest_variants(info: &'static RecordInfo) -> Vec<usize> {
    let depths = variant_depths(info, &mut Vec::new());
    let least = depths.iter().min();
    Vec::from_iter((0..depths.len()).filter(|&variant| Some(&depths[variant]) == least))
}

/// How deep each variant must nest at least; `usize::MAX` if it must hold one of the `enclosing` records.
fn variant_depths(info: &'static RecordInfo, enclosing: &mut Vec<TypeId>) -> Vec<usize> {
    enclosing.push((info.id)());
    let variants = info.fields.iter().zip(info.declaration.variants.iter());
    let depths = Vec::from_iter(variants.map(|(fields, variant)| {
        let fields = fields.iter().zip(variant.fields.iter());
        let depths = fields
            .map(|(field, declared)| depth((field.describe)(), may_be_empty(declared), enclosing));
        depths.max().unwrap_or(0)
    }));
    enclosing.pop();
    depths
}

fn depth(info: TypeInfo, may_be_empty: bool, enclosing: &mut Vec<TypeId>) -> usize {
    match info {
        TypeInfo::Record(record) if enclosing.contains(&(record.id)()) => usize::MAX,
        TypeInfo::Record(record) => {
            let least = variant_depths(record, enclosing).into_iter().min();
            least.map_or(usize::MAX, |least| least.saturating_add(1))
        }
        TypeInfo::Sequence {
            element,
            len: Some(1..),
        } => depth(element(), true, enclosing),
        TypeInfo::Sequence { element: inner, .. } | TypeInfo::Map { value: inner, .. }
            if !may_be_empty =>
        {
            depth(inner(), true, enclosing)
        }
        _ => 0,
    }
}
