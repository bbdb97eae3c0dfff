//! The type's own methods: the constructor, getters, setters, `into_fields` and the defaults.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Context, allow_arguments, docs, local};
use crate::attr::FieldDefault;
use crate::model::Field;
use crate::names;
use crate::tokens::{generated_at, relocate};

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let mut methods = Vec::new();
    if !model.is_enum {
        methods.push(constructor(cx));
        methods.extend(model.fields().filter_map(|field| accessors(cx, field)));
        methods.push(into_fields(cx));
    }
    for (position, variant) in model.variants.iter().enumerate() {
        for (index, field) in variant.fields.iter().enumerate() {
            methods.extend(default(field, position, index));
        }
    }
    if methods.is_empty() {
        return TokenStream::new();
    }
    let ident = &model.ident;
    let header = cx.header(&quote!(#ident));
    quote!(#header { #(#methods)* })
}

fn constructor(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let vis = model.builder_vis();
    let name = match &model.attrs.constructor {
        Some(name) => names::generated(name),
        None => names::ident("new", Span::call_site()),
    };
    let mut parameters = Vec::new();
    let mut values = Vec::new();
    for (index, field @ Field { member, ty, .. }) in model.fields().enumerate() {
        if field.attrs.default.is_some() {
            let function = Context::default_function(0, index);
            values.push(quote!(#member: Self::#function()));
        } else {
            let parameter = field.parameter();
            parameters.push(quote!(#parameter: #ty));
            values.push(quote!(#member: #parameter));
        }
    }
    let allow = allow_arguments(parameters.len());
    let limits = model.fields().filter_map(|field| {
        Some(format!(
            "- `{}`: {}\n",
            field.name,
            docs::limits(&field.attrs)?
        ))
    });
    let doc = format!(
        "Makes a value from the fields that have no default, in order.\n\n{}\n\
         # Errors\n\nIf the value fails the checks that the type declares.",
        limits.collect::<String>()
    );
    quote! {
        #[doc = #doc]
        #allow
        #[inline]
        #vis fn #name(#(#parameters),*) -> __p::Result<Self> {
            __p::checked(Self { #(#values),* })
        }
    }
}

fn accessors(cx: &Context<'_>, field: &Field) -> Option<TokenStream> {
    let Field {
        member,
        name,
        ty,
        docs,
        deprecated,
        ..
    } = field;
    let getter = field.getter.as_ref()?;
    let setter = field.setter()?;
    let parameter = field.parameter();
    let vis = &cx.model.vis;
    let builder_vis = cx.model.builder_vis();
    // The field is private, so its docs show only here.
    let summary = docs
        .is_empty()
        .then(|| format!("The `{name}` field."))
        .into_iter();
    let limits = docs::limits(&field.attrs)
        .map(|limits| format!("\nDeclared {limits}."))
        .into_iter();
    let setter_doc = format!(
        "A copy with `{name}` replaced.\n\n# Errors\n\nIf the copy fails the checks that the type declares."
    );
    Some(quote! {
        #(#[doc = #summary])*
        #(#docs)*
        #(#[doc = #limits])*
        #deprecated
        #[inline]
        #vis fn #getter(&self) -> &#ty {
            &self.#member
        }

        #[doc = #setter_doc]
        #deprecated
        #[inline]
        #builder_vis fn #setter(&self, #parameter: #ty) -> __p::Result<Self> {
            let mut __copy = __p::cloned(self);
            __copy.#member = #parameter;
            __p::checked(__copy)
        }
    })
}

fn into_fields(cx: &Context<'_>) -> TokenStream {
    let vis = cx.model.builder_vis();
    let fields = cx.model.fields_ident();
    let arguments = &cx.arguments;
    let members = cx.model.fields().enumerate().map(|(index, field)| {
        let member = &field.member;
        let local = local(index);
        quote!(#member: #local)
    });
    let members = quote!({ #(#members),* });
    quote! {
        #[doc = "Takes the value apart. `build` puts it together again."]
        #[inline]
        #vis fn into_fields(self) -> #fields #arguments {
            let Self #members = self;
            #fields #members
        }
    }
}

fn default(field: &Field, variant: usize, index: usize) -> Option<TokenStream> {
    let function = Context::default_function(variant, index);
    let ty = &field.ty;
    let value = match field.attrs.default.as_ref()? {
        FieldDefault::Value(value) => quote!(#value),
        FieldDefault::Trait(span) => {
            let ty = relocate(ty, *span);
            quote_spanned!(generated_at(*span)=> <#ty as ::core::default::Default>::default())
        }
    };
    Some(quote! {
        fn #function() -> #ty {
            #value
        }
    })
}
