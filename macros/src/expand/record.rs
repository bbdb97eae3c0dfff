//! `impl Read`: the value as a node, and a field or a `{self...}` size by its position.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Context, derived, item_of, number};
use crate::model::Field;
use crate::pattern::with_our_self;
use crate::tokens::generated_at;

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let header = cx.trait_header(&quote!(__p::Read));
    let node = node(cx);
    let child = match_fields(cx, |field, _, index| {
        let erased = item_of(field, "__erased");
        let index = number(index);
        let value = borrow(cx, field);
        Some(if field.attrs.opaque {
            quote!(__p::opaque_field::<Self, #index>(self))
        } else {
            quote!(#erased(#value))
        })
    });
    let own_size = own_size(cx);
    let check_rules = derived::check_rules(cx);
    let validate = derived::validate(cx);
    quote! {
        #header {
            #[inline]
            fn __node(&self) -> __p::Node<'_> {
                #node
            }

            #[inline]
            fn __child(&self, __index: ::core::primitive::usize) -> &dyn __p::Read {
                #child
            }
            #own_size

            #check_rules
            #validate
        }
    }
}

/// `Derived::__opaque`, if there is such a field.
pub fn opaque_nodes(cx: &Context<'_>) -> Option<TokenStream> {
    if !cx.model.fields().any(|field| field.attrs.opaque) {
        return None;
    }
    let node = match_fields(cx, |field, variant, index| {
        let node = item_of(field, "__node");
        let value = borrow(cx, field);
        let is_default = cx.is_default(variant, index);
        field
            .attrs
            .opaque
            .then(|| quote!(#node(#value, #is_default)))
    });
    Some(quote! {
        fn __opaque(&self, __index: ::core::primitive::usize) -> __p::Node<'_> {
            #node
        }
    })
}

fn node(cx: &Context<'_>) -> TokenStream {
    if !cx.model.is_enum {
        return quote!(__p::record_node(self, 0));
    }
    let arms = cx
        .model
        .variants
        .iter()
        .enumerate()
        .map(|(position, variant)| {
            let path = variant.path();
            let position = number(position);
            quote!(#path { .. } => __p::record_node(self, #position),)
        });
    quote!(match *self { #(#arms)* })
}

/// A match on `__index`. `body` gives the arm of a field, from the positions of its variant and of itself.
fn match_fields(
    cx: &Context<'_>,
    body: impl Fn(&Field, usize, usize) -> Option<TokenStream>,
) -> TokenStream {
    let mut arms = Vec::new();
    for (position, variant) in cx.model.variants.iter().enumerate() {
        for (index, field) in variant.fields.iter().enumerate() {
            let Some(body) = body(field, position, index) else {
                continue;
            };
            let path = variant.path();
            let member = &field.member;
            let index = number(index);
            arms.push(if cx.model.is_enum {
                quote!((#path { #member: __field, .. }, #index) => #body,)
            } else {
                quote!(#index => #body,)
            });
        }
    }
    let subject = if cx.model.is_enum {
        quote!((self, __index))
    } else {
        quote!(__index)
    };
    quote!(match #subject { #(#arms)* _ => __p::no_such_child() })
}

/// The field, inside an arm of [`match_fields`].
fn borrow(cx: &Context<'_>, field: &Field) -> TokenStream {
    let member = &field.member;
    if cx.model.is_enum {
        quote!(__field)
    } else {
        quote!(&self.#member)
    }
}

fn own_size(cx: &Context<'_>) -> Option<TokenStream> {
    let arms = cx
        .sizes
        .own
        .iter()
        .enumerate()
        .map(|(index, (expression, _))| {
            let span = generated_at(expression.span());
            let index = number(index);
            let expression = with_our_self(expression);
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
