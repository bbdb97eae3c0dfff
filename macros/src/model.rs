//! What the derive knows of a type. Everything is generated from this alone.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Data, DeriveInput, Generics, Member, Meta, Type, Visibility, parse_quote};

use crate::attr::{self, FieldAttrs, Place, TypeAttrs};
use crate::errors::Errors;
use crate::names;
use crate::tokens::{KeepPrecedence, generated_at, mentions, replace_idents};

pub struct Model {
    pub ident: Ident,
    pub attrs: TypeAttrs,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
    /// As declared, with `Self` spelled out.
    pub generics: Generics,
    /// The type with its arguments, in a form that also fits an expression: `Foo::<T>`.
    pub this: TokenStream,
    /// The path of the runtime's hidden module.
    pub private: TokenStream,
    /// The visibility of what is generated.
    pub vis: Visibility,
    /// The `allow` attributes that generated items need.
    pub allows: TokenStream,
}

pub struct Variant {
    /// `None` for a struct.
    pub ident: Option<Ident>,
    pub style: Style,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Named,
    Tuple,
    Unit,
}

pub struct Field {
    pub member: Member,
    /// The name in paths; empty for the field of a one-field tuple variant.
    pub name: String,
    /// With `Self` spelled out.
    pub ty: Type,
    pub attrs: FieldAttrs,
    /// `None` in an enum, and where `check` refused the name.
    pub getter: Option<Ident>,
    pub docs: Vec<Attribute>,
    pub deprecated: Option<Attribute>,
    /// The tokens that an error about the name goes on.
    pub origin: TokenStream,
}

impl Model {
    pub fn new(input: &DeriveInput, errors: &mut Errors) -> Self {
        let is_enum = matches!(input.data, Data::Enum(_));
        let place = if is_enum { Place::Enum } else { Place::Struct };
        let mut attrs = TypeAttrs::parse(&input.attrs, place, errors);
        let ident = &input.ident;
        let (_, arguments, _) = input.generics.split_for_impl();
        let turbofish = arguments.as_turbofish();
        let this = quote!(#ident #turbofish);

        let mut generics = input.generics.clone();
        spell_self(&mut generics, &this);
        // Printing and parsing `Generics` leaves out the where clause.
        generics
            .where_clause
            .clone_from(&input.generics.where_clause);
        generics
            .where_clause
            .iter_mut()
            .for_each(|clause| spell_self(clause, &this));
        attrs
            .bound
            .iter_mut()
            .flatten()
            .for_each(|predicate| spell_self(predicate, &this));

        let mut all_attrs: Vec<&Attribute> = input.attrs.iter().collect();
        let variants = match &input.data {
            Data::Struct(data) => {
                all_attrs.extend(data.fields.iter().flat_map(|field| &field.attrs));
                vec![Variant::new(None, &data.fields, &this, errors)]
            }
            Data::Enum(data) => {
                let mut variants = Vec::new();
                for variant in &data.variants {
                    all_attrs.extend(&variant.attrs);
                    all_attrs.extend(variant.fields.iter().flat_map(|field| &field.attrs));
                    attr::refuse_on_variant(&variant.attrs, errors);
                    variants.push(Variant::new(
                        Some(&variant.ident),
                        &variant.fields,
                        &this,
                        errors,
                    ));
                }
                variants
            }
            Data::Union(_) => Vec::new(),
        };
        let krate = attrs
            .krate
            .as_ref()
            .map_or_else(|| quote!(::extype), ToTokens::to_token_stream);
        Self {
            ident: ident.clone(),
            vis: generated(attrs.vis.as_ref().unwrap_or(&input.vis)),
            private: quote!(#krate::__private),
            allows: allows(&all_attrs),
            attrs,
            is_enum,
            variants,
            generics,
            this,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    pub fn spec_ident(&self) -> Ident {
        self.companion(self.attrs.spec.as_ref(), "Spec")
    }

    pub fn fields_ident(&self) -> Ident {
        self.companion(self.attrs.fields.as_ref(), "Fields")
    }

    fn companion(&self, chosen: Option<&Ident>, suffix: &str) -> Ident {
        match chosen {
            Some(ident) => names::generated(ident),
            None => format_ident!(
                "{}{suffix}",
                self.ident,
                span = generated_at(self.ident.span())
            ),
        }
    }

    /// The visibility of all that makes a value: `new`, the setters and `FooFields`. The
    /// `constructor` attribute makes them private.
    pub fn builder_vis(&self) -> Option<&Visibility> {
        self.attrs.constructor.is_none().then_some(&self.vis)
    }

    pub fn field_attrs(&self) -> Vec<&FieldAttrs> {
        self.fields().map(|field| &field.attrs).collect()
    }

    /// Whether the field is a `Vec` with an entry for each of the declared rows.
    pub fn has_entries(&self, field: &Field) -> bool {
        self.attrs
            .rows
            .as_ref()
            .is_some_and(|rows| field.attrs.has_len(&names::text(rows)))
    }
}

impl Variant {
    fn new(
        ident: Option<&Ident>,
        fields: &syn::Fields,
        this: &TokenStream,
        errors: &mut Errors,
    ) -> Self {
        let style = match fields {
            syn::Fields::Named(_) => Style::Named,
            syn::Fields::Unnamed(_) => Style::Tuple,
            syn::Fields::Unit => Style::Unit,
        };
        let place = if ident.is_some() {
            Place::VariantField
        } else {
            Place::StructField
        };
        let is_newtype_variant = ident.is_some() && style == Style::Tuple && fields.len() == 1;
        let fields = fields.iter().enumerate().map(|(index, field)| {
            let mut field = Field::new(field, index, place, errors);
            KeepPrecedence.visit_type_mut(&mut field.ty);
            spell_self(&mut field.ty, this);
            if is_newtype_variant {
                field.name.clear();
            }
            field
        });
        Self {
            ident: ident.cloned(),
            style,
            fields: fields.collect(),
        }
    }

    /// `Self` or `Self::Variant`.
    pub fn path(&self) -> TokenStream {
        let ident = self.ident.iter();
        quote!(Self #(::#ident)*)
    }
}

impl Field {
    fn new(field: &syn::Field, index: usize, place: Place, errors: &mut Errors) -> Self {
        let attrs = FieldAttrs::parse(&field.attrs, place, errors);
        let (member, name, origin) = match &field.ident {
            Some(ident) => (
                Member::Named(ident.clone()),
                names::text(ident),
                ident.to_token_stream(),
            ),
            None => (
                Member::Unnamed(index.into()),
                index.to_string(),
                field.ty.to_token_stream(),
            ),
        };
        let getter = match attrs.getter.as_ref().or(field.ident.as_ref()) {
            _ if place != Place::StructField => None,
            Some(ident) => Some(names::generated(ident)),
            None => Some(format_ident!(
                "_{index}",
                span = generated_at(field.ty.span())
            )),
        };
        let named = |name| {
            field
                .attrs
                .iter()
                .filter(move |attr| attr.path().is_ident(name))
                .cloned()
        };
        let docs = named("doc").collect();
        let deprecated = named("deprecated").next();
        Self {
            member,
            name,
            ty: field.ty.clone(),
            attrs,
            getter,
            docs,
            deprecated,
            origin,
        }
    }

    /// The name in files.
    pub fn stored(&self) -> Option<String> {
        if self.attrs.flatten.is_some() || self.name.is_empty() {
            return None;
        }
        Some(
            self.attrs
                .rename
                .as_ref()
                .map_or_else(|| self.name.clone(), syn::LitStr::value),
        )
    }

    pub fn setter(&self) -> Option<Ident> {
        let name = self
            .attrs
            .getter
            .as_ref()
            .map_or_else(|| self.name.clone(), names::text);
        Some(format_ident!(
            "with_{name}",
            span = self.getter.as_ref()?.span()
        ))
    }

    /// The field as a function's parameter, which shows in rustdoc.
    pub fn parameter(&self) -> Ident {
        let name = match &self.member {
            // A constant of the same name would turn the parameter into a pattern.
            Member::Named(_) if self.name.starts_with(char::is_uppercase) => {
                format!("_{}", self.name)
            }
            Member::Named(_) => self.name.clone(),
            Member::Unnamed(position) => format!("_{}", position.index),
        };
        names::ident(&name, Span::mixed_site())
    }
}

/// An item that starts with the user's own `pub` is linted as the user's code.
fn generated(vis: &Visibility) -> Visibility {
    let mut vis = vis.clone();
    match &mut vis {
        Visibility::Public(keyword) => keyword.span = Span::call_site(),
        Visibility::Restricted(restricted) => restricted.pub_token.span = Span::call_site(),
        Visibility::Inherited => {}
    }
    vis
}

/// Replaces `Self`, which would mean another type inside a companion.
fn spell_self<T: ToTokens + syn::parse::Parse>(node: &mut T, this: &TokenStream) {
    if mentions(&*node, &|ident| ident == "Self") {
        let spelled = replace_idents(node.to_token_stream(), &mut |ident, _| {
            (ident == "Self").then(|| crate::tokens::relocate(this, ident.span()))
        });
        if let Ok(spelled) = syn::parse2(spelled) {
            *node = spelled;
        }
    }
}

/// The user's own `allow`s and `expect`s, for the generated items. We add `allow(deprecated)`
/// only beside a `deprecated`, as any `allow` is an error under a `forbid`.
fn allows(attrs: &[&Attribute]) -> TokenStream {
    let mut allows: Vec<Attribute> = Vec::new();
    for attr in attrs {
        match &attr.meta {
            Meta::List(list) if list.path.is_ident("allow") || list.path.is_ident("expect") => {
                let lints = &list.tokens;
                allows.push(parse_quote!(#[allow(#lints)]));
            }
            meta if meta.path().is_ident("deprecated") => {
                allows.push(parse_quote!(#[allow(deprecated)]))
            }
            _ => {}
        }
    }
    let mut seen = std::collections::HashSet::new();
    allows.retain(|allow| seen.insert(allow.to_token_stream().to_string()));
    quote!(#(#allows)*)
}
