//! `FooFields`: the same fields, open, and not yet checked.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;

use super::Context;
use crate::model::{Field, Model, Style};
use crate::names;
use crate::tokens::generated_at;

pub fn definition(cx: &Context<'_>) -> Option<TokenStream> {
    let model @ Model {
        generics, allows, ..
    } = cx.model;
    let variant = model.variants.first().filter(|_| !model.is_enum)?;
    let vis = model.builder_vis();
    let ident = model.fields_ident();
    let clause = &generics.where_clause;
    let fields = variant.fields.iter().map(
        |Field {
             member,
             name,
             ty,
             deprecated,
             ..
         }| {
            let doc = format!("The `{name}` field.");
            let label = (variant.style == Style::Named)
                .then(|| names::ident(name, generated_at(member.span())));
            let label = label.iter();
            let allow = name
                .starts_with('_')
                .then(|| quote!(#[allow(clippy::pub_underscore_fields)]));
            quote!(#[doc = #doc] #allow #deprecated #vis #(#label:)* #ty)
        },
    );
    let body = match variant.style {
        Style::Named => quote!(#clause { #(#fields),* }),
        Style::Tuple => quote!((#(#fields),*) #clause;),
        Style::Unit => quote!(#clause;),
    };
    let doc = format!(
        "Every field of `{}`, not yet checked. `build` makes the value.",
        names::text(&model.ident)
    );
    Some(quote! {
        #[doc = #doc]
        #allows
        #vis struct #ident #generics #body
    })
}

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    if model.is_enum {
        return TokenStream::new();
    }
    let vis = model.builder_vis();
    let ident = model.fields_ident();
    let this = &model.this;
    let header = cx.header(&quote!(#ident));
    let members = model
        .fields()
        .map(|Field { member, .. }| quote!(#member: self.#member));
    quote! {
        #header {
            #[doc = "Makes the value.\n\n# Errors\n\nIf it fails the checks that its type declares."]
            #[inline]
            #vis fn build(self) -> __p::Result<#this> {
                __p::checked(#this { #(#members),* })
            }
        }
    }
}
