//! The constant `Declaration`: names, patterns and ties.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Context, number, option};
use crate::model::{Field, Model};
use crate::names;
use crate::pattern::{Axis, AxisKind, Term};

/// The dim names and `{self...}` sizes of a type, each numbered by its first appearance.
pub struct Sizes<'a> {
    pub dim_names: Vec<String>,
    pub own: Vec<(&'a TokenStream, &'a str)>,
}

impl<'a> Sizes<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut sizes = Self { dim_names: Vec::new(), own: Vec::new() };
        for name in model.dim_uses().into_iter().map(|(name, _)| names::text(name)) {
            if !sizes.dim_names.contains(&name) {
                sizes.dim_names.push(name);
            }
        }
        for field in model.fields() {
            let axes = field.attrs.shape.iter().flat_map(|shape| &shape.axes);
            let terms =
                axes.filter_map(|axis| if let AxisKind::Term(term) = &axis.kind { Some(term) } else { None });
            for term in terms.chain(field.attrs.ties.iter().map(|tie| &tie.outer)) {
                term.visit_atoms(&mut |atom| match atom {
                    Term::Own(expression, text) if sizes.own.iter().all(|(_, known)| known != text) => {
                        sizes.own.push((expression, text));
                    }
                    _ => {}
                });
            }
        }
        sizes
    }

    fn slot(&self, name: &syn::Ident) -> TokenStream {
        let name = names::text(name);
        let slot = number(self.dim_names.iter().take_while(|known| **known != name).count());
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
                let index = number(self.own.iter().take_while(|(_, known)| known != text).count());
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

    fn pattern(&self, axes: &[Axis]) -> TokenStream {
        let (mut terms, mut rest) = (Vec::new(), None);
        for axis in axes {
            match &axis.kind {
                AxisKind::Term(term) => terms.push(self.term(term)),
                AxisKind::Any | AxisKind::Label(_) => terms.push(quote!(__p::Term::Any)),
                AxisKind::Rest(group) => {
                    let (position, slot) =
                        (number(terms.len()), option(group.as_ref().map(|name| self.slot(name))));
                    rest = Some(quote!(__p::Rest { position: #position, slot: #slot }));
                }
            }
        }
        let (axes, rest) = (shared(terms), option(rest));
        quote!(__p::Pattern { axes: #axes, rest: #rest })
    }

    fn field(&self, field: &Field) -> TokenStream {
        let attrs = &field.attrs;
        let (own, stored) = (name(&field.name), option(field.stored().as_deref().map(name)));
        let has_default = attrs.default.is_some();
        let dtype = option(attrs.dtype.as_ref().map(crate::dtype::DType::value));
        let pattern = option(attrs.shape.as_ref().map(|shape| self.pattern(&shape.axes)));
        let ties = shared(attrs.ties.iter().map(|tie| {
            let (inner, outer) = (name(&names::text(&tie.inner)), self.term(&tie.outer));
            quote!(__p::Tie { inner: #inner, outer: #outer })
        }));
        quote! {
            __p::FieldDeclaration {
                name: #own,
                stored: #stored,
                has_default: #has_default,
                dtype: #dtype,
                pattern: #pattern,
                ties: #ties,
            }
        }
    }
}

pub fn value(cx: &Context<'_>) -> TokenStream {
    let Context { model, sizes, .. } = cx;
    let own = name(&model.attrs.name.as_ref().map_or_else(|| names::text(&model.ident), syn::LitStr::value));
    let variants = shared(model.variants.iter().map(|variant| {
        let own = name(&variant.ident.as_ref().map(names::text).unwrap_or_default());
        let fields = shared(variant.fields.iter().map(|field| sizes.field(field)));
        quote!(__p::Variant { name: #own, fields: #fields })
    }));
    let dim_names = shared(sizes.dim_names.iter().map(|dim| name(dim)));
    let own_sizes = shared(sizes.own.iter().map(|(_, text)| name(text)));
    let is_enum = model.is_enum;
    let custom_batch = model.attrs.custom_batch.is_some();
    let has_rules = model.fields().any(|field| field.attrs.has_rules());
    quote! {
        __p::Declaration {
            name: #own,
            is_enum: #is_enum,
            variants: #variants,
            dim_names: #dim_names,
            own_sizes: #own_sizes,
            custom_batch: #custom_batch,
            has_rules: #has_rules,
        }
    }
}

fn name(text: &str) -> TokenStream {
    quote!(__p::Name::new_static(#text))
}

fn shared(items: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let items = items.into_iter();
    quote!(__p::Shared::Static(&[#(#items),*]))
}
