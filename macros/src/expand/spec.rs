//! `FooSpec`, a typed handle on an `AnySpec`, and its traits.

use proc_macro2::TokenStream;
use quote::quote;
use syn::GenericParam;

use super::Context;
use crate::model::Model;
use crate::names;

/// The item that users name: the struct, or an alias of it if `vis` is given.
///
/// A type's `Field::Spec` must be as visible as the type (E0446), and `vis` may be narrower. The
/// struct is then public, but in the anonymous constant, where no path leads.
pub fn definition(cx: &Context<'_>) -> TokenStream {
    let model @ Model {
        vis,
        this,
        private,
        allows,
        ..
    } = cx.model;
    if model.attrs.vis.is_none() {
        return structure(cx, &quote!(#allows #vis));
    }
    let mut generics = model.generics.clone();
    for parameter in &mut generics.params {
        if let GenericParam::Type(parameter) = parameter {
            // An alias does not enforce bounds, and warns about them.
            parameter.bounds.clear();
        }
    }
    let ident = model.spec_ident();
    let doc = doc(model);
    quote! {
        #[doc = #doc]
        #allows
        #vis type #ident #generics = <#this as #private::Field>::Spec;
    }
}

fn doc(model: &Model) -> String {
    format!(
        "The spec of `{}` values: their structure, statics, dtypes and shapes.",
        names::text(&model.ident)
    )
}

fn structure(cx: &Context<'_>, prefix: &TokenStream) -> TokenStream {
    let model @ Model {
        generics,
        this,
        private,
        ..
    } = cx.model;
    let ident = model.spec_ident();
    let doc = doc(model);
    let clause = &generics.where_clause;
    quote! {
        #[doc = #doc]
        #prefix struct #ident #generics #clause {
            __spec: #private::AnySpec,
            __of: ::core::marker::PhantomData<fn() -> #this>,
        }
    }
}

pub fn impls(cx: &Context<'_>) -> TokenStream {
    let Context {
        model,
        parameters,
        arguments,
        predicates,
        ..
    } = cx;
    let Model { this, private, .. } = model;
    let ident = model.spec_ident();
    let hidden = model
        .attrs
        .vis
        .as_ref()
        .map(|_| structure(cx, &quote!(pub)));
    // The standard derives would ask each parameter for the trait.
    let clause = &model.generics.where_clause;
    let plain = |name| quote!(#[automatically_derived] impl<#parameters> #name for #ident #arguments #clause);
    let clone = plain(quote!(::core::clone::Clone));
    let hash = plain(quote!(::core::hash::Hash));
    let partial_eq = plain(quote!(::core::cmp::PartialEq));
    let eq = plain(quote!(::core::cmp::Eq));
    let formats = [
        plain(quote!(::core::fmt::Debug)),
        plain(quote!(::core::fmt::Display)),
    ];
    let handle = cx.header(&quote!(__p::Handle for #ident));
    let type_spec = cx.header(&quote!(__p::TypeSpec for #ident));
    quote! {
        #hidden

        #clone {
            #[inline]
            fn clone(&self) -> Self {
                Self { __spec: ::core::clone::Clone::clone(&self.__spec), __of: self.__of }
            }
        }

        #partial_eq {
            #[inline]
            fn eq(&self, __other: &Self) -> ::core::primitive::bool {
                self.__spec == __other.__spec
            }
        }

        #eq {}

        #hash {
            fn hash<__H: ::core::hash::Hasher>(&self, __hasher: &mut __H) {
                ::core::hash::Hash::hash(&self.__spec, __hasher);
            }
        }

        #(#formats {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                __p::fmt_spec(&self.__spec, __f)
            }
        })*

        #[automatically_derived]
        #handle {
            #[inline]
            fn __as_any(&self) -> __p::SpecCow<'_> {
                __p::SpecCow::Borrowed(&self.__spec)
            }

            #[inline]
            fn __from_any(__spec: __p::AnySpec) -> Self {
                Self { __spec, __of: ::core::marker::PhantomData }
            }
        }

        #[automatically_derived]
        #type_spec {
            fn __value_type() -> ::core::option::Option<__p::TypeInfo> {
                ::core::option::Option::Some(__p::TypeInfo::Record(<#this as __p::Derived>::__info()))
            }
        }

        #private::serde_for_spec!([#parameters] [#ident #arguments] [#predicates]);
    }
}
