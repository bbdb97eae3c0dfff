//! Specs as text: one line with `{}`, an indented tree with `{:#}`.

use std::fmt::{self, Display, Formatter};

use super::{AnySpec, Labels, Layout, RecordSpec, SpecNode};
use crate::text::{brief, few};

impl Display for AnySpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let depth = f.alternate().then_some(0);
        self.labelled(Labels::Local).write(f, depth)
    }
}

impl fmt::Debug for AnySpec {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl AnySpec {
    /// `depth` is the indentation of a tree, or `None` for one line.
    fn write(&self, f: &mut Formatter<'_>, depth: Option<usize>) -> fmt::Result {
        let mut wrapped = |open, inner: &Self, close| {
            f.write_str(open)?;
            inner.write(f, depth)?;
            f.write_str(close)
        };
        match &self.0 {
            SpecNode::Repeated(element) => wrapped("[", element, "; _]"),
            SpecNode::Option { none: true, some: Some(inner) } => wrapped("Option<", inner, ">"),
            SpecNode::Option { none: false, some: Some(inner) } => wrapped("Some(", inner, ")"),
            SpecNode::Option { some: None, .. } => f.write_str("None"),
            SpecNode::Leaf(Layout::Dense, spec) => write!(f, "{spec}"),
            SpecNode::Leaf(Layout::Ragged(Some(rank)), spec) => write!(f, "ragged({rank}) {spec}"),
            SpecNode::Leaf(Layout::Ragged(None), spec) => write!(f, "ragged {spec}"),
            SpecNode::Leaf(Layout::Sparse, spec) => write!(f, "sparse {spec}"),
            SpecNode::Shape(shape) => write!(f, "shape{shape}"),
            SpecNode::Static(_, Some(value)) => write!(f, "{}", value.as_ref()),
            SpecNode::Static(ty, None) => f.write_str(ty.name()),
            SpecNode::Recursive(name) => write!(f, "{name} {{ .. }}"),
            SpecNode::Record(record) => write_record(record, f, depth),
            SpecNode::Items(items) => {
                write_group(f, depth, ["[", "]"], items.iter().map(|item| (None, item)))
            }
            SpecNode::Map(map) => {
                let entries = map.entries.iter().map(|entry| {
                    (
                        Some(format!("{}{}", entry.key.as_ref(), if entry.optional { "?" } else { "" })),
                        &entry.spec,
                    )
                });
                let others = map.others.as_deref().map(|others| (Some("_".into()), others));
                write_group(f, depth, ["{", "}"], entries.chain(others))
            }
        }
    }

    /// What the node is, without its children, for a message.
    pub(crate) fn title(&self) -> String {
        match &self.0 {
            SpecNode::Record(record) if record.declaration.is_enum => {
                let declaration = &record.declaration;
                let names = record.variants.iter().map(|(at, _)| &declaration.variants[*at].name);
                few(names.map(|name| format!("{}::{name}", declaration.name)))
            }
            SpecNode::Record(record) => brief(record.declaration.title()),
            SpecNode::Items(items) => format!("a sequence of {}", items.len()),
            SpecNode::Repeated(_) => "a sequence of any length".into(),
            SpecNode::Map(map) => format!("a map with {} keys", map.key.name()),
            SpecNode::Option { none: true, some: Some(_) } => "an option".into(),
            SpecNode::Option { none: false, .. } => "Some".into(),
            SpecNode::Static(ty, None) => format!("any {}", ty.name()),
            _ => brief(crate::text::display(|f| self.write(f, None))),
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

fn write_record(record: &RecordSpec, f: &mut Formatter<'_>, depth: Option<usize>) -> fmt::Result {
    let declaration = &record.declaration;
    if record.variants.is_empty() {
        return write!(f, "{}", declaration.name);
    }
    for (position, (variant, specs)) in record.variants.iter().enumerate() {
        let variant = &declaration.variants[*variant];
        write!(f, "{}{}", if position == 0 { "" } else { " | " }, declaration.name)?;
        if declaration.is_enum {
            write!(f, "::{}", variant.name)?;
        }
        let Some(first) = variant.fields.first() else { continue };
        let named = !matches!(first.name.as_str(), "" | "0");
        let fields =
            variant.fields.iter().map(|field| named.then(|| field.name.to_string())).zip(specs.iter());
        match specs.as_ref() {
            [only] if !named => {
                write!(f, "(").and_then(|()| only.write(f, depth)).and_then(|()| write!(f, ")"))?
            }
            _ => write_group(f, depth, if named { [" { ", " }"] } else { ["(", ")"] }, fields)?,
        }
    }
    Ok(())
}

fn write_group<'a>(
    f: &mut Formatter<'_>,
    depth: Option<usize>,
    [open, close]: [&str; 2],
    members: impl Iterator<Item = (Option<String>, &'a AnySpec)>,
) -> fmt::Result {
    let mut members = members.enumerate().peekable();
    let depth = depth.filter(|_| members.peek().is_some());
    f.write_str(if depth.is_some() { open.trim_end() } else { open })?;
    for (position, (label, spec)) in members {
        match depth {
            Some(depth) => write!(f, "\n{}", "    ".repeat(depth + 1))?,
            None if position > 0 => f.write_str(", ")?,
            None => {}
        }
        if let Some(label) = label {
            write!(f, "{label}: ")?;
        }
        spec.write(f, depth.map(|depth| depth + 1))?;
        f.write_str(if depth.is_some() { "," } else { "" })?;
    }
    match depth {
        Some(depth) => write!(f, "\n{}{}", "    ".repeat(depth), close.trim_start()),
        None => f.write_str(close),
    }
}
