//! The constant `Declaration` of a type or a checked function: names, patterns and ties.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, LitInt, UnOp};

use crate::attr::FieldAttrs;
use crate::dims::{self, Role};
use crate::names;
use crate::pattern::{Axis, AxisKind, Term, source_text};
use crate::range::{Range, ValueBound};
use crate::tokens::{generated_at, number, option};

/// What a declaration says beside its fields.
#[derive(Default)]
pub struct Head<'a> {
    pub name: String,
    pub is_enum: bool,
    pub custom_batch: bool,
    pub rows: Option<&'a Ident>,
}

pub struct Member<'a> {
    pub name: &'a str,
    /// The name in files.
    pub stored: Option<String>,
    pub attrs: &'a FieldAttrs,
}

/// The dim names and `{self...}` sizes of a type, each numbered by its first appearance.
pub struct Sizes<'a> {
    pub dim_names: Vec<String>,
    pub own: Vec<(&'a TokenStream, &'a str)>,
}

impl<'a> Sizes<'a> {
    /// The name of the rows comes first. Stored specs hold these names in this order.
    pub fn new(fields: &[&'a FieldAttrs], rows: Option<&Ident>) -> Self {
        let mut sizes = Self {
            dim_names: Vec::from_iter(rows.map(names::text)),
            own: Vec::new(),
        };
        let uses = dims::uses(fields);
        // Slots are stored in specs, and `values` is not, so it must not change their order.
        let in_specs = uses.iter().filter(|(_, role)| *role != Role::Bound);
        for name in in_specs.map(|(name, _)| names::text(name)) {
            if !sizes.dim_names.contains(&name) {
                sizes.dim_names.push(name);
            }
        }
        for term in fields.iter().flat_map(|attrs| attrs.terms()) {
            term.visit_atoms(&mut |atom| match atom {
                Term::Own(expression, text) if sizes.own.iter().all(|(_, known)| known != text) => {
                    sizes.own.push((expression, text));
                }
                _ => {}
            });
        }
        sizes
    }

    pub fn slot(&self, name: &Ident) -> TokenStream {
        let name = names::text(name);
        let slot = number(
            self.dim_names
                .iter()
                .take_while(|known| **known != name)
                .count(),
        );
        quote!(#slot)
    }

    fn term(&self, term: &Term) -> TokenStream {
        match term {
            Term::Literal(size) => {
                let size = number(*size);
                quote!(__p::Term::Size(#size))
            }
            Term::Value(expression) => quote!(__p::Term::Size(#expression)),
            Term::Name(name) => {
                let slot = self.slot(name);
                quote!(__p::Term::Slot(#slot))
            }
            Term::Own(_, text) => {
                let index = number(
                    self.own
                        .iter()
                        .take_while(|(_, known)| known != text)
                        .count(),
                );
                quote!(__p::Term::Own(#index))
            }
            Term::Binary(operator, operands) => {
                let operator = match operator {
                    '+' => quote!(Add),
                    '-' => quote!(Sub),
                    '*' => quote!(Mul),
                    _ => quote!(Div),
                };
                let operands = shared(operands.iter().map(|operand| self.term(operand)));
                quote!(__p::Term::Binary(__p::Operator::#operator, #operands))
            }
        }
    }

    /// The term of one axis, and its range.
    fn size(&self, axis: &AxisKind) -> (TokenStream, Option<TokenStream>) {
        let any = || quote!(__p::Term::Any);
        match axis {
            AxisKind::Term(term) => (self.term(term), None),
            AxisKind::Range(
                name,
                Range {
                    start,
                    end,
                    is_inclusive,
                    ..
                },
            ) => {
                let [start, end] = [start, end]
                    .map(|bound| bound.as_ref().map_or_else(any, |bound| self.term(bound)));
                let term = name
                    .as_ref()
                    .map_or_else(any, |name| self.term(&Term::Name(name.clone())));
                (
                    term,
                    Some(
                        quote!(__p::SizeRange { start: #start, end: #end, is_inclusive: #is_inclusive }),
                    ),
                )
            }
            _ => (any(), None),
        }
    }

    fn pattern(&self, axes: &[Axis]) -> TokenStream {
        let mut terms = Vec::new();
        let mut ranges = Vec::new();
        let mut rest = None;
        for axis in axes {
            let position = number(terms.len());
            if let AxisKind::Rest(group) = &axis.kind {
                let slot = option(group.as_ref().map(|name| self.slot(name)));
                rest = Some(quote!(__p::Rest { position: #position, slot: #slot }));
            } else {
                let (term, range) = self.size(&axis.kind);
                terms.push(term);
                ranges.extend(range.map(|range| quote!((#position, #range))));
            }
        }
        let axes = shared(terms);
        let rest = option(rest);
        let ranges = shared(ranges);
        quote!(__p::Pattern { axes: #axes, rest: #rest, ranges: #ranges })
    }

    fn length(&self, len: &Axis) -> TokenStream {
        let (size, range) = self.size(&len.kind);
        let range = option(range);
        quote!(__p::Shared::Static(&__p::Length { size: #size, range: #range }))
    }

    fn field(
        &self,
        Member {
            name: own,
            stored,
            attrs,
        }: &Member<'_>,
    ) -> TokenStream {
        let own = name(own);
        let stored = option(stored.as_deref().map(name));
        let has_default = attrs.default.is_some();
        let is_shared = attrs.shared.is_some();
        let dtype = option(attrs.dtype.as_ref().map(crate::dtype::DType::value));
        let pattern = option(attrs.shape.as_ref().map(|shape| self.pattern(&shape.axes)));
        let len = option(attrs.len.as_ref().map(|(_, len)| self.length(len)));
        let ties = shared(attrs.ties.iter().map(|tie| {
            let inner = name(&names::text(&tie.inner));
            let outer = self.term(&tie.outer);
            quote!(__p::Tie { inner: #inner, outer: #outer })
        }));
        quote! {
            __p::FieldDeclaration {
                name: #own,
                stored: #stored,
                has_default: #has_default,
                is_shared: #is_shared,
                dtype: #dtype,
                pattern: #pattern,
                len: #len,
                ties: #ties,
            }
        }
    }

    /// Each variant is given by its name and its fields. A struct has one, with an empty name.
    pub fn declaration(
        &self,
        head: &Head<'_>,
        variants: &[(String, Vec<Member<'_>>)],
    ) -> TokenStream {
        let Head {
            is_enum,
            custom_batch,
            ..
        } = head;
        let fields = || {
            variants
                .iter()
                .flat_map(|(_, members)| members)
                .map(|member| member.attrs)
        };
        let has_rules = fields().any(FieldAttrs::has_rules);
        let own = name(&head.name);
        let variants = shared(variants.iter().map(|(own, members)| {
            let own = name(own);
            let fields = shared(members.iter().map(|member| self.field(member)));
            quote!(__p::VariantDeclaration { name: #own, fields: #fields })
        }));
        let dim_names = shared(self.dim_names.iter().map(|dim| name(dim)));
        let own_sizes = shared(self.own.iter().map(|(_, text)| name(text)));
        let rows = option(head.rows.map(|rows| self.slot(rows)));
        quote! {
            __p::Declaration {
                name: #own,
                is_enum: #is_enum,
                variants: #variants,
                dim_names: #dim_names,
                own_sizes: #own_sizes,
                custom_batch: #custom_batch,
                rows: #rows,
                has_rules: #has_rules,
            }
        }
    }

    /// The `ValueRange` of each `values` attribute. `adapt` rewrites each braced expression.
    pub fn value_ranges(
        &self,
        fields: &[&FieldAttrs],
        adapt: fn(&TokenStream) -> TokenStream,
    ) -> Vec<TokenStream> {
        let ranges = fields.iter().enumerate().filter_map(|(index, attrs)| {
            let (_, Range { start, end, is_inclusive, tokens }) = attrs.values.as_ref()?;
            let [start, end] = [start, end].map(|bound| self.value_bound(bound.as_ref(), adapt));
            let field = number(index);
            let text = source_text(tokens).replace(' ', "");
            Some(quote! {
                __p::ValueRange { field: #field, start: #start, end: #end, is_inclusive: #is_inclusive, text: #text }
            })
        });
        ranges.collect()
    }

    fn value_bound(
        &self,
        bound: Option<&ValueBound>,
        adapt: fn(&TokenStream) -> TokenStream,
    ) -> TokenStream {
        let number = match bound {
            Some(ValueBound::Name(name)) if self.dim_names.contains(&names::text(name)) => {
                let slot = self.slot(name);
                return quote!(__p::ValueBound::Dim(#slot));
            }
            Some(ValueBound::Literal(number, _)) => widened(number),
            Some(ValueBound::Braced(expression)) => adapt(expression),
            None | Some(ValueBound::Name(_)) => return quote!(__p::ValueBound::Open),
        };
        quote_spanned!(generated_at(number.span())=> __p::IntoBound::bound(&(#number)))
    }
}

/// Gives a bare integer the type `i128`, as `i32` would not hold the elements of every dtype.
pub fn widened(value: &Expr) -> TokenStream {
    match value {
        Expr::Group(group) => widened(&group.expr),
        Expr::Paren(paren) => widened(&paren.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            let minus = &unary.op;
            let magnitude = widened(&unary.expr);
            quote!(#minus (#magnitude))
        }
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(integer),
            ..
        }) if integer.suffix().is_empty() => {
            let digits = format!("{}i128", integer.base10_digits());
            LitInt::new(&digits, generated_at(integer.span())).into_token_stream()
        }
        other => other.into_token_stream(),
    }
}

fn name(text: &str) -> TokenStream {
    quote!(__p::Name::new_static(#text))
}

fn shared(items: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let items = items.into_iter();
    quote!(__p::Shared::Static(&[#(#items),*]))
}
