//! `impl Record`: a field or a `{self...}` size by its position.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Context, item_of, number};
use crate::pattern::with_our_self;
use crate::tokens::generated_at;

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let header = cx.trait_header(&quote!(__p::Record));
    let mut arms = Vec::new();
    for (position, variant) in model.variants.iter().enumerate() {
        for (index, field) in variant.fields.iter().enumerate() {
            let (member, node, path) = (&field.member, item_of(field, "__node"), variant.path());
            let is_default = field.attrs.opaque.then(|| cx.is_default(position, index)).into_iter();
            let index = number(index);
            arms.push(if model.is_enum {
                quote!((#path { #member: __field, .. }, #index) => #node(__field #(, #is_default)*),)
            } else {
                quote!(#index => #node(&self.#member #(, #is_default)*),)
            });
        }
    }
    let subject = if model.is_enum { quote!((self, __index)) } else { quote!(__index) };
    let own_size = own_size(cx);
    quote! {
        #header {
            #[inline]
            fn __field(&self, __index: ::core::primitive::usize) -> __p::Node<'_> {
                match #subject {
                    #(#arms)*
                    _ => __p::no_such_field(),
                }
            }
            #own_size
        }
    }
}

fn own_size(cx: &Context<'_>) -> Option<TokenStream> {
    let arms = cx.sizes.own.iter().enumerate().map(|(index, (expression, _))| {
        let (span, index, expression) =
            (generated_at(expression.span()), number(index), with_our_self(expression));
        quote_spanned!(span=> #index => __p::OwnSize::size(&(#expression)),)
    });
    (!cx.sizes.own.is_empty()).then(|| {
        quote! {
            #[inline]
            fn __own_size(
                &self,
                __index: ::core::primitive::usize,
            ) -> ::core::option::Option<::core::primitive::usize> {
                match __index {
                    #(#arms)*
                    _ => ::core::option::Option::None,
                }
            }
        }
    })
}
