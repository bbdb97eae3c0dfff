//! What the `#[extype(..)]` attributes of each struct say about sizes.

use std::collections::{BTreeSet, HashMap};

use super::definitions::{Definitions, Member};
use super::types::FieldAttributes;

pub struct StructAttributes {
    pub rows: Option<String>,
    /// The dim names that its fields' attributes have.
    pub names: BTreeSet<String>,
    pub fields: Vec<FieldAttributes>,
}

/// Adds `dims(name = _)` wherever the derive asks whether two sizes of one name are tied: for a name
/// that a struct shares with a nested type, and for rows that two of its fields have.
pub fn keep_untied_names_apart(all: &mut [StructAttributes], definitions: &Definitions) {
    for (position, definition) in definitions.all.iter().enumerate() {
        let (inner, [own, ..]) = all.split_at_mut(position) else {
            break;
        };
        if definition.is_enum() {
            continue;
        }
        let mut may_be_rows = BTreeSet::from(["batch"]);
        let mut holders = HashMap::<&str, usize>::new();
        let mut names_by_field = Vec::new();
        for member in &definition.members {
            let mut names = BTreeSet::<&str>::new();
            for nested in structs_within(member, definitions) {
                names.extend(inner[nested].names.iter().map(String::as_str));
                may_be_rows.extend(inner[nested].rows.as_deref());
            }
            for name in &names {
                *holders.entry(name).or_default() += 1;
            }
            names_by_field.push(names);
        }
        for (field, names) in own.fields.iter_mut().zip(names_by_field) {
            for name in names {
                let is_twin = may_be_rows.contains(name) && holders[name] > 1;
                let is_tied = field.dims.iter().any(|(inner, _)| inner == name);
                if (own.names.contains(name) || is_twin) && !is_tied {
                    field.dims.push((name.into(), "_".into()));
                }
            }
        }
    }
}

/// The positions of the structs that `dims` reaches on a field: through enums too.
pub fn structs_within(member: &Member, definitions: &Definitions) -> BTreeSet<usize> {
    let Some(position) = member.nested() else {
        return BTreeSet::new();
    };
    let definition = &definitions.all[position];
    if !definition.is_enum() {
        return [position].into();
    }
    let members = definition.members.iter();
    members
        .flat_map(|member| structs_within(member, definitions))
        .collect()
}
