//! Specs as text: one line with `{}`, an indented tree with `{:#}`.

use std::fmt::{self, Display, Formatter};

use super::{
    AnySpec, DTypeRule, Declaration, FieldDeclaration, Labels, Layout, Length, RecordSpec,
    SpecNode, TensorSpec,
};
use crate::base::text::{brief, display, few};

/// How a node is written.
#[derive(Clone, Copy, Default)]
struct SpecStyle<'a> {
    /// The indentation of a tree, or `None` for one line.
    depth: Option<usize>,
    /// What the field above declares that the nodes do not show.
    dtype: Option<DTypeRule>,
    len: Option<(&'a Length, &'a Declaration)>,
}

/// One child of a group.
struct ShownChild<'a> {
    label: Option<String>,
    spec: &'a AnySpec,
    field: Option<(&'a FieldDeclaration, &'a Declaration)>,
}

impl<'a> ShownChild<'a> {
    fn write(&self, f: &mut Formatter<'_>, above: SpecStyle<'a>) -> fmt::Result {
        let Some((field, owner)) = self.field else {
            return self.spec.write(f, SpecStyle { len: None, ..above });
        };
        f.write_str(if field.is_shared { "shared " } else { "" })?;
        let len = field.len.as_deref().map(|len| (len, owner));
        self.spec.write(
            f,
            SpecStyle {
                depth: above.depth,
                dtype: field.dtype,
                len,
            },
        )
    }
}

impl SpecStyle<'_> {
    /// The spec, with the class of dtypes in place of `any`.
    fn leaf(self, spec: &TensorSpec) -> impl Display {
        let text = spec.to_string();
        match self.dtype.zip(text.strip_prefix("any")) {
            Some((class, rest)) => format!("{}{rest}", class.name()),
            None => text,
        }
    }

    fn length(self) -> Option<String> {
        self.len.map(|(len, owner)| len.show(owner))
    }
}

impl Display for AnySpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let style = SpecStyle {
            depth: f.alternate().then_some(0),
            ..SpecStyle::default()
        };
        self.labelled(Labels::Local).write(f, style)
    }
}

impl fmt::Debug for AnySpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl AnySpec {
    fn write(&self, f: &mut Formatter<'_>, style: SpecStyle<'_>) -> fmt::Result {
        let mut wrapped = |open, inner: &Self, style, close: &str| {
            f.write_str(open)?;
            inner.write(f, style)?;
            f.write_str(close)
        };
        match &self.0 {
            SpecNode::Repeated(element) => {
                let close = format!("; {}]", style.length().as_deref().unwrap_or("_"));
                wrapped("[", element, SpecStyle { len: None, ..style }, &close)
            }
            SpecNode::Option {
                none: true,
                some: Some(inner),
            } => wrapped("Option<", inner, style, ">"),
            SpecNode::Option {
                none: false,
                some: Some(inner),
            } => wrapped("Some(", inner, style, ")"),
            SpecNode::Option { some: None, .. } => f.write_str("None"),
            SpecNode::Leaf(Layout::Dense, spec) => write!(f, "{}", style.leaf(spec)),
            SpecNode::Leaf(Layout::Ragged(Some(rank)), spec) => {
                write!(f, "ragged({rank}) {}", style.leaf(spec))
            }
            SpecNode::Leaf(Layout::Ragged(None), spec) => write!(f, "ragged {}", style.leaf(spec)),
            SpecNode::Leaf(Layout::Sparse, spec) => write!(f, "sparse {}", style.leaf(spec)),
            SpecNode::Shape(shape) => write!(f, "shape{shape}"),
            SpecNode::Static(_, Some(value)) => write!(f, "{}", value.as_ref()),
            SpecNode::Static(ty, None) => f.write_str(ty.name()),
            SpecNode::Recursive(name) => write!(f, "{name} {{ .. }}"),
            SpecNode::Record(record) => write_record(record, f, style),
            SpecNode::Items(items) => {
                let members = items.iter().map(|spec| ShownChild {
                    label: None,
                    spec,
                    field: None,
                });
                write_group(f, style, ["[", "]"], members)
            }
            SpecNode::Map(map) => {
                let member = |label, spec| ShownChild {
                    label: Some(label),
                    spec,
                    field: None,
                };
                let entries = map.entries.iter().map(|entry| {
                    let mark = if entry.optional { "?" } else { "" };
                    member(format!("{}{mark}", entry.key.as_ref()), &entry.spec)
                });
                let others = map
                    .others
                    .as_deref()
                    .map(|others| member("_".into(), others));
                let length = style.length().filter(|_| !map.has_fixed_keys());
                let close = length.map_or("}".into(), |length| format!("; {length}}}"));
                write_group(f, style, ["{", &close], entries.chain(others))
            }
        }
    }

    /// What the node is, without its children, for a message.
    pub(crate) fn title(&self) -> String {
        match &self.0 {
            SpecNode::Record(record) if record.declaration.is_enum => {
                let declaration = &record.declaration;
                let names = record
                    .variants
                    .iter()
                    .map(|(at, _)| &declaration.variants[*at].name);
                few(names.map(|name| format!("{}::{name}", declaration.name)))
            }
            SpecNode::Record(record) => brief(record.declaration.title()),
            SpecNode::Items(items) => format!("a sequence of {}", items.len()),
            SpecNode::Repeated(_) => "a sequence of any length".into(),
            SpecNode::Map(map) => format!("a map with {} keys", map.key.name()),
            SpecNode::Option {
                none: true,
                some: Some(_),
            } => "an option".into(),
            SpecNode::Option { none: false, .. } => "Some".into(),
            SpecNode::Static(ty, None) => format!("any {}", ty.name()),
            _ => brief(display(|f| self.write(f, SpecStyle::default()))),
        }
    }

    /// The name of the type that the spec describes.
    pub(crate) fn type_name(&self) -> &str {
        match &self.0 {
            SpecNode::Leaf(Layout::Dense, _) => "Tensor",
            SpecNode::Leaf(Layout::Ragged(_), _) => "RaggedTensor",
            SpecNode::Leaf(Layout::Sparse, _) => "SparseTensor",
            SpecNode::Shape(_) => "TensorShape",
            SpecNode::Static(ty, _) => ty.name(),
            SpecNode::Record(record) if record.declaration.name.is_empty() => "tuple",
            SpecNode::Record(record) => &record.declaration.name,
            SpecNode::Recursive(name) => name,
            SpecNode::Items(_) | SpecNode::Repeated(_) => "sequence",
            SpecNode::Map(_) => "map",
            SpecNode::Option { .. } => "Option",
        }
    }
}

fn write_record(record: &RecordSpec, f: &mut Formatter<'_>, style: SpecStyle<'_>) -> fmt::Result {
    let declaration = &*record.declaration;
    if record.variants.is_empty() {
        return write!(f, "{}", declaration.name);
    }
    for (position, (variant, specs)) in record.variants.iter().enumerate() {
        let variant = &declaration.variants[*variant];
        write!(
            f,
            "{}{}",
            if position == 0 { "" } else { " | " },
            declaration.name
        )?;
        if declaration.is_enum {
            write!(f, "::{}", variant.name)?;
        }
        if let Some(rows) = declaration.rows {
            write!(f, "<rows = {}>", declaration.dim_names[rows])?;
        }
        let Some(first) = variant.fields.first() else {
            continue;
        };
        let named = !matches!(first.name.as_str(), "" | "0");
        let fields = variant
            .fields
            .iter()
            .zip(specs.iter())
            .map(|(field, spec)| ShownChild {
                label: named.then(|| field.name.to_string()),
                spec,
                field: Some((field, declaration)),
            });
        if named || specs.len() > 1 {
            write_group(
                f,
                style,
                if named { [" { ", " }"] } else { ["(", ")"] },
                fields,
            )?;
        } else {
            f.write_str("(")?;
            fields
                .into_iter()
                .try_for_each(|only| only.write(f, style))?;
            f.write_str(")")?;
        }
    }
    Ok(())
}

fn write_group<'a>(
    f: &mut Formatter<'_>,
    style: SpecStyle<'a>,
    [open, close]: [&str; 2],
    members: impl Iterator<Item = ShownChild<'a>>,
) -> fmt::Result {
    let mut members = members.enumerate().peekable();
    let depth = style.depth.filter(|_| members.peek().is_some());
    f.write_str(if depth.is_some() {
        open.trim_end()
    } else {
        open
    })?;
    for (position, member) in members {
        match depth {
            Some(depth) => write!(f, "\n{}", "    ".repeat(depth + 1))?,
            None if position > 0 => f.write_str(", ")?,
            None => {}
        }
        if let Some(label) = &member.label {
            write!(f, "{label}: ")?;
        }
        member.write(
            f,
            SpecStyle {
                depth: depth.map(|depth| depth + 1),
                ..style
            },
        )?;
        f.write_str(if depth.is_some() { "," } else { "" })?;
    }
    match depth {
        Some(depth) => write!(f, "\n{}{}", "    ".repeat(depth), close.trim_start()),
        None => f.write_str(close),
    }
}
