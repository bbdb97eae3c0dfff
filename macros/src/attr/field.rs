//! Attributes of a field.

use proc_macro2::{Delimiter, Ident, Span};
use syn::{Attribute, Expr, LitStr};

use super::{Place, visit};
use crate::dtype::DType;
use crate::errors::Errors;
use crate::pattern::{self, Axis, AxisKind, Tie};

#[derive(Default)]
pub struct FieldAttrs {
    pub shape: Option<Shape>,
    pub dtype: Option<DType>,
    pub ties: Vec<Tie>,
    pub getter: Option<Ident>,
    pub rename: Option<LitStr>,
    pub flatten: Option<Ident>,
    pub default: Option<FieldDefault>,
    pub pad: Option<(Span, Expr)>,
    pub opaque: bool,
}

pub struct Shape {
    pub key: Span,
    pub axes: Vec<Axis>,
}

pub enum FieldDefault {
    /// A bare `default`, at this span.
    Trait(Span),
    Value(Expr),
}

impl FieldAttrs {
    pub fn parse(attrs: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut this = Self::default();
        let mut keys = Vec::new();
        visit(attrs, place, errors, |entry, errors| {
            let key = entry.key.span();
            match entry.known.name {
                "shape" => {
                    let pattern = entry.group(Some(entry.value()?), Delimiter::Bracket)?;
                    this.shape = Some(Shape { key, axes: without_labels(pattern.stream(), errors) });
                }
                "dims" => {
                    let tree = if entry.is_at_end() { None } else { Some(entry.input.parse()?) };
                    this.ties = pattern::ties(entry.group(tree, Delimiter::Parenthesis)?.stream(), errors);
                }
                "dtype" => this.dtype = Some(DType::from_ident(&entry.value()?)?),
                "getter" => this.getter = Some(entry.value()?),
                "rename" => this.rename = Some(entry.name()?),
                "flatten" => this.flatten = Some(entry.flag()?),
                "default" if entry.is_at_end() => this.default = Some(FieldDefault::Trait(key)),
                "default" => this.default = Some(FieldDefault::Value(entry.expression()?)),
                "pad" => this.pad = Some((key, entry.expression()?)),
                _ => this.opaque = entry.flag().map(|_| true)?,
            }
            keys.push(entry.key.clone());
            Ok(())
        });
        this.settle_conflicts(&keys, errors);
        this
    }

    /// Whether there is anything to check when a value is made.
    pub fn has_rules(&self) -> bool {
        self.shape.is_some() || self.dtype.is_some() || !self.ties.is_empty()
    }

    fn settle_conflicts(&mut self, keys: &[Ident], errors: &mut Errors) {
        if let (Some(flatten), Some(_)) = (&self.flatten, &self.rename) {
            errors.at(flatten, "a flattened field has no name to `rename`; remove one of the two");
        }
        if !self.opaque {
            return;
        }
        let looks_inside =
            |key: &&Ident| ["shape", "dtype", "dims", "pad", "flatten"].iter().any(|name| *key == name);
        for key in keys.iter().filter(looks_inside) {
            errors.at(
                key,
                format!("an `opaque` field is one static value, so `{key}` does not apply; remove one"),
            );
        }
        (self.shape, self.dtype, self.pad, self.ties) = (None, None, None, Vec::new());
    }
}

fn without_labels(tokens: proc_macro2::TokenStream, errors: &mut Errors) -> Vec<Axis> {
    let mut axes = pattern::axes(tokens, errors);
    for label in axes.extract_if(.., |axis| matches!(axis.kind, AxisKind::Label(_))) {
        errors.at(label.tokens, "a dim name in a pattern is an identifier; write it without quotes");
    }
    axes
}
