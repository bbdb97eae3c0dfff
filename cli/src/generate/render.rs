//! The module as text, laid out as rustfmt would by default.

use std::collections::BTreeSet;

use extype::DType;

use super::definitions::{Definition, Definitions, FieldType, Item, Member};
use super::names::{self, Names};
use super::sizes::{Attributes, Declared};
use super::types::{Container, Layout};
use crate::terminal::printable;

// rustfmt's `max_width`, `attr_fn_like_width`, `struct_variant_width` and `short_array_element_width_threshold`.
const LINE_WIDTH: usize = 100;
const ATTRIBUTE_WIDTH: usize = 70;
const VARIANT_WIDTH: usize = 35;
const SHORT_ITEM: usize = 10;

const INDENT: &str = "    ";

/// A string literal in ASCII, which neither the compiler nor a reader can take for anything else.
pub fn literal(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\'' => letter.to_string(),
        _ => letter.escape_default().to_string(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

pub fn module(
    notes: &[String],
    definitions: &Definitions,
    names: &Names,
    sizes: &[Attributes],
) -> String {
    let mut writer = Writer {
        definitions,
        names,
        sizes,

        imports: BTreeSet::new(),
        items: Vec::new(),
        written: BTreeSet::new(),
    };
    for (name, ty) in &definitions.roots {
        if !ty.containers.is_empty() || !matches!(ty.item, Item::Definition(_)) {
            let alias = format!("pub type {name} = {};\n", writer.type_text(ty));
            writer.items.push(alias);
        }
        writer.define_within(ty);
    }
    let comment = String::from_iter(notes.iter().map(|note| format!("// {}\n", printable(note))));
    let parts = [comment]
        .into_iter()
        .chain(imports(writer.imports))
        .chain(writer.items);
    Vec::from_iter(parts).join("\n")
}

/// One block for each crate. Editions sort `bf16` and `Tensor` differently, so they get separate lines.
fn imports(mut used: BTreeSet<&str>) -> Vec<String> {
    let standard = used
        .take("BTreeMap")
        .map(|_| "use std::collections::BTreeMap;\n".to_owned());
    let halves = ["bf16", "f16"].into_iter().filter(|name| used.remove(name));
    let mut paths: Vec<String> = halves.map(Into::into).collect();
    match Vec::from_iter(used).as_slice() {
        [] => {}
        [only] => paths.insert(0, (*only).into()),
        several => paths.push(format!("{{{}}}", several.join(", "))),
    }
    // A lone type beside a half would be sorted by edition too, unless a blank line parts them.
    let lines = paths.iter().map(|path| format!("use extype::{path};\n"));
    let blocks = match paths.last().is_some_and(|last| last.starts_with('{')) {
        true => vec![lines.collect()],
        false => lines.collect(),
    };
    standard.into_iter().chain(blocks).collect()
}

struct Writer<'a> {
    definitions: &'a Definitions,
    names: &'a Names,
    sizes: &'a [Attributes],
    imports: BTreeSet<&'static str>,
    items: Vec<String>,
    written: BTreeSet<usize>,
}

/// A field's attributes, each as its lines, and its `name: Type`.
struct FieldText {
    attributes: Vec<String>,
    declaration: String,
}

impl Writer<'_> {
    /// Each type comes before those that it holds.
    fn define_within(&mut self, ty: &FieldType) {
        let Item::Definition(position) = ty.item else {
            return;
        };
        if !self.written.insert(position) {
            return;
        }
        let definition = &self.definitions.all[position];
        let (keyword, body) = match definition.is_enum() {
            true => ("enum", self.variants(position, definition)),
            false => (
                "struct",
                self.fields(position, "", 1)
                    .iter()
                    .map(|field| field.lines(1))
                    .collect(),
            ),
        };
        let has_odd_variant = definition
            .variants
            .iter()
            .any(|variant| !names::is_camel_case(variant));
        let allowance = if has_odd_variant {
            "#[allow(non_camel_case_types)]\n"
        } else {
            ""
        };
        let rows = self.sizes[position]
            .rows
            .as_ref()
            .map(|rows| format!("#[extype(rows = {rows})]\n"));
        let rows = rows.unwrap_or_default();
        let name = &self.names.types[position];
        let line_break = if body.is_empty() { "" } else { "\n" };
        self.imports.insert("ExtensionType");
        self.items.push(format!(
            "#[derive(Clone, Debug, ExtensionType)]\n{rows}{allowance}\
             pub {keyword} {name} {{{line_break}{body}}}\n"
        ));
        definition
            .members
            .iter()
            .for_each(|member| self.define_within(&member.ty));
    }

    fn variants(&mut self, position: usize, definition: &Definition) -> String {
        let all = Vec::from_iter(
            definition
                .variants
                .iter()
                .map(|variant| self.fields(position, variant, 2)),
        );
        let on_one_line = |fields: &[FieldText]| {
            Vec::from_iter(fields.iter().map(|field| &*field.declaration)).join(", ")
        };
        let is_tuple = |variant: &str| {
            definition
                .members
                .iter()
                .any(|member| member.id.variant == variant && is_unnamed(member))
        };
        // rustfmt spreads all the variants with named fields over lines, or none.
        let are_short = definition
            .variants
            .iter()
            .zip(&all)
            .all(|(variant, fields)| {
                let is_plain = fields.iter().all(|field| field.attributes.is_empty());
                is_tuple(variant) || (is_plain && on_one_line(fields).len() <= VARIANT_WIDTH)
            });
        let variants = definition
            .variants
            .iter()
            .zip(&all)
            .map(|(variant, fields)| {
                let content = match &**fields {
                    [] => String::new(),
                    _ if is_tuple(variant) => format!("({})", on_one_line(fields)),
                    _ if are_short => format!(" {{ {} }}", on_one_line(fields)),
                    _ => {
                        format!(
                            " {{\n{}{INDENT}}}",
                            String::from_iter(fields.iter().map(|field| field.lines(2)))
                        )
                    }
                };
                format!(
                    "{INDENT}{}{variant}{content},\n",
                    if names::is_keyword(variant) { "r#" } else { "" }
                )
            });
        variants.collect()
    }

    fn fields(&mut self, position: usize, variant: &str, depth: usize) -> Vec<FieldText> {
        let definition = &self.definitions.all[position];
        let mut fields = Vec::new();
        for (index, member) in definition
            .members
            .iter()
            .enumerate()
            .filter(|(_, member)| member.id.variant == variant)
        {
            let ty = self.type_text(&member.ty);
            if is_unnamed(member) {
                fields.push(FieldText {
                    attributes: Vec::new(),
                    declaration: ty,
                });
                continue;
            }
            let name = &self.names.fields[position][index];
            let mut parts = Vec::from_iter(match &member.id.key {
                None => Some(Part::Plain("flatten".into())),
                Some(key) => {
                    (key != name).then(|| Part::Plain(format!("rename = {}", literal(key))))
                }
            });
            if !definition.is_enum() {
                parts.extend(checks(&member.ty, &self.sizes[position].members[index]));
            }
            fields.push(FieldText {
                attributes: attributes(&parts, depth),
                declaration: format!("{name}: {ty}"),
            });
        }
        fields
    }

    fn type_text(&mut self, ty: &FieldType) -> String {
        let mut text = match ty.item {
            Item::Static(name) => name.into(),
            Item::Definition(position) => self.names.types[position].clone(),
            Item::Tensor { layout, dtype, .. } => self.tensor_text(layout, dtype),
        };
        for container in ty.containers.iter().rev() {
            text = match container {
                Container::Option => format!("Option<{text}>"),
                Container::Vec(_) => format!("Vec<{text}>"),
                Container::Map(key) => format!("{}<{key}, {text}>", self.import("BTreeMap")),
            };
        }
        text
    }

    fn tensor_text(&mut self, layout: Layout, dtype: Option<DType>) -> String {
        let Some(dtype) = dtype else {
            return match layout {
                Layout::Dense => self.import("DynTensor").into(),
                Layout::Ragged => "extype::DynRaggedTensor".into(),
                Layout::Sparse => "extype::DynSparseTensor".into(),
            };
        };
        let element = match dtype {
            DType::F16 | DType::BF16 => self.import(dtype.name()),
            DType::C64 => "extype::Complex<f32>",
            DType::C128 => "extype::Complex<f64>",
            DType::F8E4M3 => "extype::F8E4M3",
            DType::F8E5M2 => "extype::F8E5M2",
            DType::String => "String",
            _ => dtype.name(),
        };
        let tensor = self.import(match layout {
            Layout::Dense => "Tensor",
            Layout::Ragged => "RaggedTensor",
            Layout::Sparse => "SparseTensor",
        });
        format!("{tensor}<{element}>")
    }

    fn import(&mut self, name: &'static str) -> &'static str {
        self.imports.insert(name);
        name
    }
}

/// The only field of a tuple variant.
fn is_unnamed(member: &Member) -> bool {
    !member.id.variant.is_empty() && member.id.name.as_deref() == Some("")
}

impl FieldText {
    fn lines(&self, depth: usize) -> String {
        let indent = INDENT.repeat(depth);
        let attributes = self
            .attributes
            .iter()
            .map(|line| format!("{indent}{line}\n"));
        format!(
            "{}{indent}{},\n",
            String::from_iter(attributes),
            self.declaration
        )
    }
}

/// One entry of an `#[extype(..)]`.
enum Part<'a> {
    Plain(String),
    Dims(&'a [String]),
}

impl Part<'_> {
    fn text(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Dims(ties) => format!("dims({})", ties.join(", ")),
        }
    }
}

fn checks<'a>(ty: &FieldType, declared: &'a Declared) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    if let [Container::Vec(Some(len)), ..] | [Container::Option, Container::Vec(Some(len)), ..] =
        &*ty.containers
    {
        parts.push(Part::Plain(format!("len = {len}")));
    }
    if matches!(ty.item, Item::Tensor { rank: Some(_), .. }) {
        parts.push(Part::Plain(format!(
            "shape = [{}]",
            declared.shape.join(", ")
        )));
    }
    if !declared.dims.is_empty() {
        parts.push(Part::Dims(&declared.dims));
    }
    parts
}

/// The lines of one attribute if that is short, and else of one for each part.
fn attributes(parts: &[Part<'_>], depth: usize) -> Vec<String> {
    let joined = Vec::from_iter(parts.iter().map(Part::text)).join(", ");
    match parts {
        [] => Vec::new(),
        _ if joined.len() <= ATTRIBUTE_WIDTH => vec![format!("#[extype({joined})]")],
        [Part::Dims(ties)] if ties.join(", ").len() > ATTRIBUTE_WIDTH => {
            let mut lines = Vec::from_iter(ties.iter().map(|tie| format!("{INDENT}{tie}")));
            // rustfmt would pack a list of short words into rows, but leaves one with a tie of two names alone.
            if ties
                .iter()
                .all(|tie| tie.len() <= SHORT_ITEM && !tie.contains('='))
            {
                lines[0] = format!("{INDENT}{0} = {0}", ties[0]);
            }
            lines
                .iter_mut()
                .rev()
                .skip(1)
                .for_each(|line| line.push(','));
            [vec!["#[extype(dims(".into()], lines, vec!["))]".into()]].concat()
        }
        [_] if depth * INDENT.len() + joined.len() + "#[extype()]".len() <= LINE_WIDTH => {
            vec![format!("#[extype({joined})]")]
        }
        [_] => vec!["#[extype(".into(), format!("{INDENT}{joined}"), ")]".into()],
        _ => parts
            .chunks(1)
            .flat_map(|part| attributes(part, depth))
            .collect(),
    }
}
