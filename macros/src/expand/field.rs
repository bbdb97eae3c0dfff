//! `impl Field`, and the traits that rest on it: `ExtensionType` and `PartialEq`.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Context, item_of, number};

pub fn impls(cx: &Context<'_>) -> TokenStream {
    let (spec, arguments) = (cx.model.spec_ident(), &cx.arguments);
    let header = cx.trait_header(&quote!(__p::Field));
    let (node, build) = (node(cx), build(cx));
    let extension_type = cx.trait_header(&quote!(__p::ExtensionType));
    let equality = cx.model.attrs.no_eq.is_none().then(|| {
        let header = cx.trait_header(&quote!(::core::cmp::PartialEq));
        quote! {
            #header {
                #[inline]
                fn eq(&self, __other: &Self) -> ::core::primitive::bool {
                    __p::equal(self, __other)
                }
            }
        }
    });
    quote! {
        #header {
            type Spec = #spec #arguments;
            type SpecInput = #spec #arguments;
            type SpecOutput = #spec #arguments;

            #[inline]
            fn __node(&self) -> __p::Node<'_> {
                #node
            }

            #[inline]
            fn __describe() -> __p::TypeInfo {
                __p::TypeInfo::Record(<Self as __p::Derived>::__info())
            }

            fn __build(__source: &mut dyn __p::Source) -> __p::Result<Self> {
                __p::build_record(__source, |__fields| #build)
            }
        }
        #extension_type {}
        #equality
    }
}

fn node(cx: &Context<'_>) -> TokenStream {
    if !cx.model.is_enum {
        return quote!(__p::record_node(self, 0));
    }
    let arms = cx.model.variants.iter().enumerate().map(|(position, variant)| {
        let (path, position) = (variant.path(), number(position));
        quote!(#path { .. } => __p::record_node(self, #position),)
    });
    quote!(match *self { #(#arms)* })
}

fn build(cx: &Context<'_>) -> TokenStream {
    let mut values = cx.model.variants.iter().enumerate().map(|(position, variant)| {
        let fields = variant.fields.iter().enumerate().map(|(index, field)| {
            let (member, default, index) = (&field.member, cx.default(position, index), number(index));
            let build = item_of(field, "__build");
            if field.attrs.opaque {
                quote!(#member: #build(__fields, #index, #default)?)
            } else {
                quote!(#member: __fields.get_with(#index, #build, #default)?)
            }
        });
        let path = variant.path();
        quote!(::core::result::Result::Ok(#path { #(#fields),* }))
    });
    if !cx.model.is_enum {
        return values.next().unwrap_or_default();
    }
    let positions = (0..cx.model.variants.len()).map(number);
    quote! {
        match __fields.variant() {
            #(#positions => #values,)*
            _ => __fields.unknown_variant(),
        }
    }
}
