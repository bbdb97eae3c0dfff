//! Which dotted names a type can have, and where an index or a map's key ends in one.

use std::any::TypeId;

use crate::base::dotted::is_under;
use crate::base::path::OwnedSegment;
use crate::base::scalar::{Integer, StaticType};
use crate::field::TypeInfo;
use crate::spec::{Layout, TensorSpec};

pub(super) fn first_segment(rest: &str) -> &str {
    rest.split_once('.').map_or(rest, |(first, _)| first)
}

/// The first segment as a number, if it is spelled as we would write it: `01` and `+1` are not.
pub(super) fn leading_number(rest: &str) -> Option<Integer> {
    let text = first_segment(rest);
    let is_plain = text == "0" || !text.trim_start_matches('-').starts_with(['0', '+']);
    text.parse().ok().filter(|_| is_plain)
}

/// The key that a name starts with. Keys may hold dots, so it is the shortest one after which the
/// map's value type can go on: in `a.b.weight`, all of it for a tensor, and `a.b` for a struct with
/// a `weight`.
pub(super) fn string_key(rest: &str, value: TypeInfo) -> Option<&str> {
    let mut dots = rest.match_indices('.').map(|(dot, _)| dot);
    match dots.find(|dot| can_start(value, Some(&rest[dot + 1..]))) {
        Some(dot) => Some(&rest[..dot]),
        None => can_start(value, None).then_some(rest),
    }
}

/// Whether a name inside the type can start as `rest` does. `None` is the name of the type itself.
pub(super) fn can_start(info: TypeInfo, rest: Option<&str>) -> bool {
    can_start_unseen(info, rest, &mut Vec::new())
}

/// `seen` has the records that were asked already, so that a recursive type comes to an end.
fn can_start_unseen(info: TypeInfo, rest: Option<&str>, seen: &mut Vec<TypeId>) -> bool {
    match info {
        TypeInfo::Leaf(leaf) if leaf.layout == Layout::Dense => rest.is_none(),
        TypeInfo::Leaf(leaf) => {
            let parts = leaf.layout.parts(&TensorSpec::any());
            let first = rest.map(|rest| OwnedSegment::field(first_segment(rest)));
            parts
                .iter()
                .any(|(segments, _)| segments.first() == first.as_ref())
        }
        TypeInfo::Static(_) | TypeInfo::Shape => rest.is_none(),
        TypeInfo::Map {
            key: StaticType::String,
            ..
        } => rest.is_some(),
        TypeInfo::Sequence { .. } | TypeInfo::Map { .. } => rest.and_then(leading_number).is_some(),
        TypeInfo::Option(inner) => can_start_unseen(inner(), rest, seen),
        TypeInfo::Record(record) if seen.contains(&(record.id)()) => false,
        TypeInfo::Record(record) => {
            seen.push((record.id)());
            let variants = record.declaration.variants.iter().zip(record.fields);
            let mut fields =
                variants.flat_map(|(variant, infos)| variant.fields.iter().zip(*infos));
            fields.any(|(field, info)| match (&field.stored, rest) {
                (Some(_), Some(rest)) => field
                    .names_in_files(info.aliases)
                    .any(|name| is_under(rest, name)),
                (Some(_), None) => false,
                (None, _) => can_start_unseen((info.describe)(), rest, seen),
            })
        }
    }
}
