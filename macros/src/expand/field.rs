//! `impl Field`, and the traits that rest on it: `ExtensionType` and `PartialEq`.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Context, doubts, item_of, local, number};

pub fn impls(cx: &Context<'_>) -> TokenStream {
    let spec = cx.model.spec_ident();
    let arguments = &cx.arguments;
    let header = cx.trait_header(&quote!(__p::Field));
    let build = build(cx);
    let reach = doubts::reach(cx);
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

            #reach

            #[inline]
            fn __erased(&self) -> &dyn __p::Read {
                self
            }

            #[inline]
            fn __describe() -> __p::TypeInfo {
                __p::TypeInfo::Record(<Self as __p::Derived>::__info())
            }

            #[inline]
            fn __build<__S: __p::Source>(__source: &mut __S, __at: &__S::Place) -> __p::Result<Self> {
                #build
            }
        }
        #extension_type {}
        #equality
    }
}

/// The body of `__build`. It has one exit, as a `?` for each field is slow to compile.
fn build(cx: &Context<'_>) -> TokenStream {
    let arms = (0..cx.model.variants.len()).map(|position| build_variant(cx, position));
    let otherwise = match cx.model.attrs.custom_batch {
        Some(_) => quote!(__fields.take_whole()),
        None => quote!(::core::result::Result::Err(__fields.take_error())),
    };
    quote! {
        let __fields = &mut __p::FieldPuller::new(__source, __at, <Self as __p::Derived>::__info());
        #(#arms)*
        #otherwise
    }
}

fn build_variant(cx: &Context<'_>, position: usize) -> TokenStream {
    let variant = &cx.model.variants[position];
    let pulls = variant.fields.iter().enumerate().map(|(index, field)| {
        let default = cx.default(position, index);
        let index = number(index);
        if field.attrs.opaque {
            let build = item_of(field, "__build_field");
            return quote!(#build(__fields, #index, #default));
        }
        let build = item_of(field, "__build");
        quote!(__fields.get(#index, #default, #build))
    });
    let locals: Vec<_> = (0..variant.fields.len()).map(local).collect();
    let members = variant.fields.iter().map(|field| &field.member);
    let path = variant.path();
    let finish = quote!(return __fields.finish(#path { #(#members: #locals),* }););
    let body = if locals.is_empty() {
        finish
    } else {
        quote!(if let (#(::core::option::Option::Some(#locals),)*) = (#(#pulls,)*) { #finish })
    };
    let position = number(position);
    quote!(if __fields.is_building(#position) { #body })
}
