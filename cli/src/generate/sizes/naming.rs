//! A name for each dim of a type.

use std::collections::HashSet;

use super::{Dim, Guesses, Slot, Spelling, is_weight};
use crate::generate::definitions::{Definition, Item};
use crate::generate::names::{numbered, snake_case};
use crate::generate::types::Size;

#[derive(Clone, Default)]
pub struct Name {
    pub text: String,
    /// Whether the file or its config has this name. Then it is worth writing even where it ties nothing.
    pub is_given: bool,
    /// Whether it is a word such as `input`, which means something only within its layer.
    is_role: bool,
}

pub fn name_all(
    dims: &mut [Dim],
    definition: &Definition,
    fields: &[String],
    inner: &[Vec<Dim>],
    guesses: Option<&Guesses>,
) {
    let namer = Namer {
        definition,
        fields,
        inner,
        is_transposed: is_transposed(definition, dims),
    };
    // The derive refuses a dim that is named like a number in the same struct.
    let statics = definition
        .members
        .iter()
        .zip(fields)
        .filter(|(member, _)| matches!(member.ty.item, Item::Static(_)));
    let mut taken: HashSet<String> = statics.map(|(_, name)| name.clone()).collect();
    for dim in dims.iter_mut().filter(|dim| dim.spelling == Spelling::Name) {
        let name = given(dim, guesses).unwrap_or_else(|| namer.made_up(dim));
        let text = numbered(&name.text, "_")
            .find(|text| !taken.contains(text))
            .unwrap_or_default();
        taken.insert(text.clone());
        dim.name = Name { text, ..name };
    }
}

fn given(dim: &Dim, guesses: Option<&Guesses>) -> Option<Name> {
    let text = match dim.column.constant()? {
        Size::Fixed(size) => guesses?.names.get(size)?,
        Size::Label(label) => &label.replace('+', " plus ").replace('*', " times "),
        Size::Batch => "batch",
        Size::Any => return None,
    };
    Some(Name {
        text: snake_case(text, "dim"),
        is_given: true,
        is_role: false,
    })
}

/// Whether the `bias` goes with the second axis of the `weight`, as in GPT-2.
fn is_transposed(definition: &Definition, dims: &[Dim]) -> bool {
    let dim_of = |key, axis| {
        let member = definition.member(key)?;
        dims.iter().position(|dim| {
            dim.slots
                .iter()
                .any(|slot| slot.member == member && slot.position == axis)
        })
    };
    dim_of("bias", 0)
        .is_some_and(|bias| dim_of("weight", 1) == Some(bias) && dim_of("weight", 0) != Some(bias))
}

struct Namer<'a> {
    definition: &'a Definition,
    fields: &'a [String],
    inner: &'a [Vec<Dim>],
    is_transposed: bool,
}

impl Namer<'_> {
    /// After a weight if it can be, since that has a role for each axis.
    fn made_up(&self, dim: &Dim) -> Name {
        let of_weight = dim
            .slots
            .iter()
            .find(|slot| is_weight(&self.definition.members[slot.member]));
        let slot = *of_weight.unwrap_or(&dim.slots[0]);
        let field = &self.fields[slot.member];
        let role = match slot
            .nested
            .map(|nested| &self.inner[nested][slot.position].name)
        {
            Some(inner) if !inner.is_role => {
                return Name {
                    is_given: false,
                    ..inner.clone()
                };
            }
            Some(inner) => inner.text.clone(),
            None => self.role(slot, dim),
        };
        let is_role = matches!(&**field, "weight" | "gamma")
            || matches!(dim.column.first(), Some(Size::Label(_)));
        let text = if is_role {
            role
        } else {
            snake_case(&format!("{field}_{role}"), "dim")
        };
        Name {
            text,
            is_given: false,
            is_role,
        }
    }

    fn role(&self, slot: Slot, dim: &Dim) -> String {
        let member = &self.definition.members[slot.member];
        let is_embedding = self.fields[slot.member].contains("emb");
        let output_axis = if self.is_transposed { 1 } else { 0 };
        match slot.position {
            _ if dim.is_kernel => "kernel".into(),
            _ if matches!(member.ty.item, Item::Tensor { rank: Some(1), .. }) => "size".into(),
            0 if is_weight(member) && is_embedding => "count".into(),
            1 if is_weight(member) && is_embedding => "size".into(),
            axis if is_weight(member) && axis == output_axis => "output".into(),
            0 | 1 if is_weight(member) => "input".into(),
            axis => format!("axis_{axis}"),
        }
    }
}
