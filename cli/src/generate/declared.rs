//! The attributes that the types in a saved file had. They say where the rows are, which no size can.
//!
//! A file holds one value, so a `None` or an empty `Vec` hides a type. What needs that type is dropped.

use std::collections::BTreeSet;

use super::attributes::{StructAttributes, structs_within};
use super::definitions::{Definition, Definitions, Item, Member};
use super::names::{Names, is_identifier, is_keyword};
use super::types::{Container, FieldAttributes};

/// By definition. `None` if no type declares anything.
pub fn attributes(definitions: &Definitions, names: &Names) -> Option<Vec<StructAttributes>> {
    let mut members = definitions.all.iter().flat_map(|own| &own.members);
    members.find(|member| member.id.saved != FieldAttributes::default())?;
    let mut all = Vec::new();
    for (definition, field_names) in definitions.all.iter().zip(&names.fields) {
        let members = definition.members.iter();
        let fields = members.map(|member| applicable(member, &all, definitions));
        all.push(of_struct(definition, field_names, fields.collect()));
    }
    Some(all)
}

/// The saved attributes that suit the type which the file shows.
fn applicable(
    member: &Member,
    inner: &[StructAttributes],
    definitions: &Definitions,
) -> FieldAttributes {
    let mut field = member.id.saved.clone();
    let nested = structs_within(member, definitions);
    field
        .dims
        .retain(|(name, _)| nested.iter().any(|&at| inner[at].names.contains(name)));
    field
        .shape
        .take_if(|_| !matches!(member.ty.item, Item::Tensor { .. }));
    let mut containers = member.ty.containers.iter();
    field
        .len
        .take_if(|_| containers.all(|container| *container == Container::Option));
    field
}

/// Frees each size that the module could not state.
fn of_struct(
    definition: &Definition,
    field_names: &[String],
    mut fields: Vec<FieldAttributes>,
) -> StructAttributes {
    let sizes = fields.iter().flat_map(|field| {
        let tied = field.dims.iter().map(|(_, outer)| outer);
        field.shape.iter().flatten().chain(tied).chain(&field.len)
    });
    let names: BTreeSet<String> = sizes
        .filter_map(|size| size.split(" @ ").next())
        .filter(|name| is_identifier(name) && !is_keyword(name))
        .map(Into::into)
        .collect();
    let members = definition.members.iter().zip(field_names);
    let own_sizes = members
        .filter(|(member, _)| matches!(member.ty.item, Item::Static(_)))
        .map(|(_, name)| format!("{{self.{name}}}"))
        .collect();
    let can_state = |size: &str| can_state(size, &names, &own_sizes);

    for field in &mut fields {
        for axis in field.shape.iter_mut().flatten() {
            if !can_state(axis) {
                *axis = if axis.ends_with(" @ ..") { ".." } else { "_" }.into();
            }
        }
        field.dims.retain(|(_, outer)| can_state(outer));
        field.len.take_if(|len| !can_state(len));
    }
    StructAttributes {
        rows: definition.rows.clone().filter(|rows| names.contains(rows)),
        names,
        fields,
    }
}

/// Whether a size has only numbers, ranges, operators, these dim names and these `{self.field}`s. The
/// text comes from a file, so nothing else may reach the module.
fn can_state(size: &str, names: &BTreeSet<String>, own_sizes: &BTreeSet<String>) -> bool {
    let words = size
        .split([' ', '(', ')', '='])
        .filter(|word| !own_sizes.contains(*word));
    words.flat_map(|word| word.split("..")).all(|word| {
        matches!(word, "_" | "@" | "+" | "-" | "*" | "/")
            || word.bytes().all(|digit| digit.is_ascii_digit())
            || names.contains(word)
    })
}
