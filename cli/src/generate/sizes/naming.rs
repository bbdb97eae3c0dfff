//! A name for each dim of a type.

use super::{Dim, DimSite, Guesses, Spelling, is_weight};
use crate::generate::definitions::{Definition, Item};
use crate::generate::names::{NamePool, snake_case};
use crate::generate::types::Size;

#[derive(Clone, Default)]
pub struct DimName {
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
    let mut pool = NamePool::new("_", |name| vec![name.into()]);
    for (member, name) in definition.members.iter().zip(fields) {
        if matches!(member.ty.item, Item::Static(_)) {
            pool.try_take(name);
        }
    }
    for dim in dims.iter_mut().filter(|dim| dim.spelling == Spelling::Name) {
        let name = given(dim, guesses).unwrap_or_else(|| namer.made_up(dim));
        let text = pool.take_like(&name.text);
        dim.name = DimName { text, ..name };
    }
}

fn given(dim: &Dim, guesses: Option<&Guesses>) -> Option<DimName> {
    let text = match dim.column.constant()? {
        Size::Fixed(size) => guesses?.names.get(size)?,
        Size::Label(label) => &label.replace('+', " plus ").replace('*', " times "),
        Size::Batch => "batch",
        Size::Any => return None,
    };
    Some(DimName {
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
            dim.sites
                .iter()
                .any(|site| site.member == member && site.position == axis)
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
    fn made_up(&self, dim: &Dim) -> DimName {
        let of_weight = dim
            .sites
            .iter()
            .find(|site| is_weight(&self.definition.members[site.member]));
        let site = *of_weight.unwrap_or(&dim.sites[0]);
        let field = &self.fields[site.member];
        let role = match site
            .nested
            .map(|nested| &self.inner[nested][site.position].name)
        {
            Some(inner) if !inner.is_role => {
                return DimName {
                    is_given: false,
                    ..inner.clone()
                };
            }
            Some(inner) => inner.text.clone(),
            None => self.role(site, dim),
        };
        let is_role = matches!(&**field, "weight" | "gamma")
            || matches!(dim.column.first(), Some(Size::Label(_)));
        let text = if is_role {
            role
        } else {
            snake_case(&format!("{field}_{role}"), "dim")
        };
        DimName {
            text,
            is_given: false,
            is_role,
        }
    }

    fn role(&self, site: DimSite, dim: &Dim) -> String {
        let member = &self.definition.members[site.member];
        let is_embedding = self.fields[site.member].contains("emb");
        let output_axis = if self.is_transposed { 1 } else { 0 };
        match site.position {
            _ if dim.is_kernel => "kernel".into(),
            _ if member.rank() == Some(1) => "size".into(),
            0 if is_weight(member) && is_embedding => "count".into(),
            1 if is_weight(member) && is_embedding => "size".into(),
            axis if is_weight(member) && axis == output_axis => "output".into(),
            0 | 1 if is_weight(member) => "input".into(),
            axis => format!("axis_{axis}"),
        }
    }
}
