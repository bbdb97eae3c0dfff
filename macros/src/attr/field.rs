//! Attributes of a field, or of an argument of a checked function.

use proc_macro2::{Delimiter, Ident, Span, TokenStream};
use quote::quote;
use syn::{Attribute, Expr, LitStr};

use super::{Place, visit};
use crate::dtype::DType;
use crate::errors::Errors;
use crate::names;
use crate::pattern::{self, Axis, AxisKind, Term, Tie};
use crate::range::{self, Range, ValueBound};

#[derive(Default)]
pub struct FieldAttrs {
    pub shape: Option<Shape>,
    pub dtype: Option<DType>,
    pub ties: Vec<Tie>,
    /// The names of `dims(name = _)`.
    pub apart: Vec<Ident>,
    pub len: Option<(Span, Axis)>,
    pub values: Option<(Span, Range<ValueBound>)>,
    pub shared: Option<Ident>,
    pub aliases: Vec<LitStr>,
    pub getter: Option<Ident>,
    pub rename: Option<LitStr>,
    pub flatten: Option<Ident>,
    pub default: Option<FieldDefault>,
    pub pad: Option<(Span, Expr)>,
    pub opaque: bool,
    /// Each attribute that limits the field, as it is written.
    pub limits: Vec<TokenStream>,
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
            if ["shape", "dtype", "len", "values", "dims", "shared"].contains(&entry.known.name) {
                let (name, rest) = (&entry.key, entry.rest());
                this.limits.push(quote!(#name #rest));
            }
            match entry.known.name {
                "shape" => {
                    let pattern = entry.group(Some(entry.value()?), Delimiter::Bracket)?;
                    this.shape = Some(Shape {
                        key,
                        axes: without_labels(pattern.stream(), errors),
                    });
                }
                "dims" => {
                    let tree = if entry.is_at_end() {
                        None
                    } else {
                        Some(entry.input.parse()?)
                    };
                    let list = entry.group(tree, Delimiter::Parenthesis)?;
                    (this.ties, this.apart) = pattern::ties(list.stream(), errors);
                }
                "dtype" => this.dtype = Some(DType::from_ident(&entry.value()?)?),
                "len" => this.len = Some((key, pattern::length(entry.tokens()?)?)),
                "values" => this.values = Some((key, range::of_values(&entry.tokens()?)?)),
                "shared" => this.shared = Some(entry.flag()?),
                "alias" => this.aliases.push(entry.name()?),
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

    /// The axes of `shape`.
    pub fn axes(&self) -> &[Axis] {
        self.shape.as_ref().map_or(&[], |shape| &shape.axes)
    }

    /// The axes of `shape`, and then `len`.
    pub fn sizes(&self) -> impl Iterator<Item = &AxisKind> {
        let len = self.len.iter().map(|(_, len)| len);
        self.axes().iter().chain(len).map(|axis| &axis.kind)
    }

    /// Every size and bound in `shape`, `len` and `dims`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.sizes()
            .flat_map(AxisKind::terms)
            .chain(self.ties.iter().map(|tie| &tie.outer))
    }

    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let axes = self.shape.iter_mut().flat_map(|shape| &mut shape.axes);
        let len = self.len.iter_mut().map(|(_, len)| len);
        let sizes = axes.chain(len).flat_map(|axis| axis.kind.terms_mut());
        sizes.chain(self.ties.iter_mut().map(|tie| &mut tie.outer))
    }

    /// The name that stands alone in `len`.
    pub fn len_name(&self) -> Option<&Ident> {
        let (_, len) = self.len.as_ref()?;
        len.kind.name()
    }

    /// The names of the nested type that `dims` lists, tied or kept apart.
    pub fn inner_names(&self) -> impl Iterator<Item = &Ident> {
        self.ties.iter().map(|tie| &tie.inner).chain(&self.apart)
    }

    /// Whether `len` is this name.
    pub fn has_len(&self, name: &str) -> bool {
        self.len_name().is_some_and(|own| names::is(own, name))
    }

    /// Whether the name stands alone on an axis of `shape`, or names its `..`.
    pub fn has_axis(&self, name: &str) -> bool {
        self.axes().iter().any(|axis| axis.kind.is_named(name))
    }

    /// Whether there is anything to check that is part of specs.
    pub fn has_rules(&self) -> bool {
        self.shape.is_some() || self.dtype.is_some() || !self.ties.is_empty() || self.len.is_some()
    }

    fn settle_conflicts(&mut self, keys: &[Ident], errors: &mut Errors) {
        if let (Some(flatten), Some(_)) = (&self.flatten, &self.rename) {
            errors.at(
                flatten,
                "a flattened field has no name to `rename`; remove one of the two",
            );
        }
        if let (Some(_), Some(alias)) = (&self.flatten, self.aliases.first()) {
            errors.at(
                alias,
                "a flattened field has no name to give an `alias`; remove one of the two",
            );
        }
        if !self.opaque {
            return;
        }
        const LOOKS_INSIDE: [&str; 7] =
            ["shape", "dtype", "dims", "len", "values", "pad", "flatten"];
        for key in keys {
            if LOOKS_INSIDE.iter().any(|name| key == name) {
                let message = format!(
                    "an `opaque` field is one static value, so `{key}` does not apply; remove one"
                );
                errors.at(key, message);
            }
        }
        let Self {
            getter,
            rename,
            aliases,
            flatten,
            default,
            ..
        } = std::mem::take(self);
        *self = Self {
            getter,
            rename,
            aliases,
            flatten,
            default,
            opaque: true,
            ..Self::default()
        };
    }
}

fn without_labels(tokens: proc_macro2::TokenStream, errors: &mut Errors) -> Vec<Axis> {
    let mut axes = pattern::axes(tokens, errors);
    for label in axes.extract_if(.., |axis| matches!(axis.kind, AxisKind::Label(_))) {
        errors.at(
            label.tokens,
            "a dim name in a pattern is an identifier; write it without quotes",
        );
    }
    axes
}
