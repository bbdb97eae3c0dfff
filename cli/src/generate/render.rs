//! The module as text, laid out as rustfmt would by default.

use std::collections::BTreeSet;

use extype::DType;

use super::attributes::StructAttributes;
use super::backend::TensorCrate;
use super::definitions::{Definition, Definitions, FieldType, Item, Member};
use super::names::{self, Names};
use super::types::{Container, FieldAttributes, LeafKind};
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
    attributes: &[StructAttributes],
    tensor: Option<TensorCrate>,
) -> String {
    let mut writer = ModuleWriter {
        definitions,
        names,
        attributes,
        tensor,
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

struct ModuleWriter<'a> {
    definitions: &'a Definitions,
    names: &'a Names,
    attributes: &'a [StructAttributes],
    tensor: Option<TensorCrate>,
    imports: BTreeSet<&'static str>,
    items: Vec<String>,
    written: BTreeSet<usize>,
}

/// A field's attributes, each as its lines, and its `name: Type`.
struct FieldText {
    attributes: Vec<String>,
    declaration: String,
}

impl ModuleWriter<'_> {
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
            false => ("struct", field_lines(&self.fields(position, "", 1), 1)),
        };
        let mut head = String::from("#[derive(Clone, Debug, ExtensionType)]\n");
        if let Some(rows) = &self.attributes[position].rows {
            head += &format!("#[extype(rows = {rows})]\n");
        }
        if !definition
            .variants
            .iter()
            .all(|variant| names::is_camel_case(variant))
        {
            head += "#[allow(non_camel_case_types)]\n";
        }
        let name = &self.names.types[position];
        let line_break = if body.is_empty() { "" } else { "\n" };
        self.imports.insert("ExtensionType");
        self.items.push(format!(
            "{head}pub {keyword} {name} {{{line_break}{body}}}\n"
        ));
        definition
            .members
            .iter()
            .for_each(|member| self.define_within(&member.ty));
    }

    fn variants(&mut self, position: usize, definition: &Definition) -> String {
        let mut variants = Vec::new();
        // rustfmt spreads all the variants with named fields over lines, or none.
        let mut are_short = true;
        for variant in &definition.variants {
            let fields = self.fields(position, variant, 2);
            let line = Vec::from_iter(fields.iter().map(|field| &*field.declaration)).join(", ");
            let is_tuple = definition
                .members
                .iter()
                .any(|member| member.id.variant == *variant && is_unnamed(member));
            let is_plain = fields.iter().all(|field| field.attributes.is_empty());
            are_short &= is_tuple || (is_plain && line.len() <= VARIANT_WIDTH);
            variants.push((variant, fields, line, is_tuple));
        }
        let mut text = String::new();
        for (variant, fields, line, is_tuple) in variants {
            let content = match &*fields {
                [] => String::new(),
                _ if is_tuple => format!("({line})"),
                _ if are_short => format!(" {{ {line} }}"),
                _ => format!(" {{\n{}{INDENT}}}", field_lines(&fields, 2)),
            };
            let raw = if names::is_keyword(variant) { "r#" } else { "" };
            text += &format!("{INDENT}{raw}{variant}{content},\n");
        }
        text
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
            let attributes = &self.attributes[position].fields[index];
            if is_unnamed(member) {
                let shared = if attributes.is_shared {
                    "#[extype(shared)] "
                } else {
                    ""
                };
                fields.push(FieldText {
                    attributes: Vec::new(),
                    declaration: format!("{shared}{ty}"),
                });
                continue;
            }
            let name = &self.names.fields[position][index];
            let mut parts = Vec::from_iter(match &member.id.key {
                None => Some("flatten".into()),
                Some(key) => (key != name).then(|| format!("rename = {}", literal(key))),
            });
            // An enum takes no checks.
            if let (
                Some(tensor),
                Item::Tensor {
                    layout: LeafKind::Dense,
                    dtype,
                    rank,
                    ..
                },
                false,
            ) = (self.tensor, &member.ty.item, definition.is_enum())
            {
                parts.extend(tensor.dtype_attribute(*dtype, *rank));
            }
            parts.extend(checks(attributes));
            fields.push(FieldText {
                attributes: attribute_lines(&parts, depth),
                declaration: format!("{name}: {ty}"),
            });
        }
        fields
    }

    fn type_text(&mut self, ty: &FieldType) -> String {
        let mut text = match ty.item {
            Item::Static(name) => name.into(),
            Item::Definition(position) => self.names.types[position].clone(),
            Item::Tensor {
                layout,
                dtype,
                rank,
                ..
            } => {
                let tensor = self.tensor.filter(|_| layout == LeafKind::Dense);
                let foreign = tensor.and_then(|tensor| {
                    tensor.type_text(dtype, rank, |dtype| self.element_text(dtype))
                });
                foreign.unwrap_or_else(|| self.tensor_text(layout, dtype))
            }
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

    fn tensor_text(&mut self, layout: LeafKind, dtype: Option<DType>) -> String {
        let Some(dtype) = dtype else {
            return match layout {
                LeafKind::Dense => self.import("DynTensor").into(),
                LeafKind::Ragged => "extype::DynRaggedTensor".into(),
                LeafKind::Sparse => "extype::DynSparseTensor".into(),
            };
        };
        let element = self.element_text(dtype);
        let tensor = self.import(match layout {
            LeafKind::Dense => "Tensor",
            LeafKind::Ragged => "RaggedTensor",
            LeafKind::Sparse => "SparseTensor",
        });
        format!("{tensor}<{element}>")
    }

    fn element_text(&mut self, dtype: DType) -> &'static str {
        match dtype {
            DType::F16 | DType::BF16 => self.import(dtype.name()),
            DType::C64 => "extype::Complex<f32>",
            DType::C128 => "extype::Complex<f64>",
            DType::F8E4M3 => "extype::F8E4M3",
            DType::F8E5M2 => "extype::F8E5M2",
            DType::String => "String",
            _ => dtype.name(),
        }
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

fn field_lines(fields: &[FieldText], depth: usize) -> String {
    let indent = INDENT.repeat(depth);
    let mut text = String::new();
    for field in fields {
        text.extend(
            field
                .attributes
                .iter()
                .map(|line| format!("{indent}{line}\n")),
        );
        text += &format!("{indent}{},\n", field.declaration);
    }
    text
}

/// The entries of a field's `#[extype(..)]` that concern sizes.
fn checks(field: &FieldAttributes) -> Vec<String> {
    let mut parts = Vec::new();
    parts.extend(field.len.iter().map(|len| format!("len = {len}")));
    if let Some(axes) = &field.shape {
        parts.push(format!("shape = [{}]", axes.join(", ")));
    }
    let ties = Vec::from_iter(
        field
            .dims
            .iter()
            .map(|(inner, outer)| match inner == outer {
                true => inner.clone(),
                false => format!("{inner} = {outer}"),
            }),
    );
    if !ties.is_empty() {
        parts.push(format!("dims({})", ties.join(", ")));
    }
    parts.extend(field.is_shared.then(|| "shared".into()));
    parts
}

/// The lines of one attribute if that is short, and else of one for each part.
fn attribute_lines(parts: &[String], depth: usize) -> Vec<String> {
    let joined = parts.join(", ");
    let line = format!("#[extype({joined})]");
    let ties = joined
        .strip_prefix("dims(")
        .and_then(|rest| rest.strip_suffix(')'));
    match (parts, ties) {
        ([], _) => Vec::new(),
        ([_, _, ..], _) if joined.len() > ATTRIBUTE_WIDTH => parts
            .chunks(1)
            .flat_map(|part| attribute_lines(part, depth))
            .collect(),
        (_, Some(ties)) if ties.len() > ATTRIBUTE_WIDTH => spread_ties(ties),
        _ if depth * INDENT.len() + line.len() <= LINE_WIDTH => vec![line],
        _ => vec!["#[extype(".into(), format!("{INDENT}{joined}"), ")]".into()],
    }
}

/// A `dims` with a line for each tie.
fn spread_ties(ties: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(ties.split_inclusive(',').map(|tie| tie.trim().to_owned()));
    // rustfmt would pack short words into rows, unless one item is more than a word.
    if ties
        .split(", ")
        .all(|tie| tie.len() <= SHORT_ITEM && !tie.contains('='))
    {
        lines[0] = format!("{} = {}", lines[0].trim_end_matches(','), lines[0]);
    }
    let indented = lines.iter().map(|line| format!("{INDENT}{line}")).collect();
    [vec!["#[extype(dims(".into()], indented, vec!["))]".into()]].concat()
}
