//! The constructors and getters of `FooSpec`.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{Context, allow_arguments, item_of, number};
use crate::model::{Field, Model};
use crate::names;
use crate::tokens::generated_at;

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let ident = model.spec_ident();
    let header = cx.header(&quote!(#ident));
    let mut taken = HashSet::new();
    let constructors = model
        .variants
        .iter()
        .enumerate()
        .map(|(position, variant)| {
            let Some(variant) = &variant.ident else {
                return constructor(
                    cx,
                    position,
                    &Ident::new("new", Span::call_site()),
                    "Makes a spec",
                );
            };
            let text = names::text(variant);
            let span = generated_at(variant.span());
            let mut name = names::ident(&names::snake_case(&text), span);
            // `RgbImage` and `RGBImage` have one name in snake case, so the later one gains a `_`.
            while taken.contains(&names::text(&name)) {
                name = names::ident(&format!("{}_", names::text(&name)), span);
            }
            taken.insert(names::text(&name));
            constructor(
                cx,
                position,
                &name,
                &format!("Makes a spec of the `{text}` variant"),
            )
        });
    let getters = model
        .fields()
        .enumerate()
        .filter_map(|(index, field)| getter(cx, index, field));
    quote!(#header { #(#constructors)* #(#getters)* })
}

fn constructor(cx: &Context<'_>, position: usize, name: &Ident, summary: &str) -> TokenStream {
    let Model {
        vis,
        this,
        variants,
        ..
    } = cx.model;
    let fields = &variants[position].fields;
    let parameters = fields.iter().map(|field| {
        let parameter = field.parameter();
        let ty = &field.ty;
        let ty = if field.attrs.opaque {
            quote!(#ty)
        } else {
            item_of(field, "SpecInput")
        };
        quote!(#parameter: #ty)
    });
    let specs = fields.iter().enumerate().map(|(index, field)| {
        let parameter = field.parameter();
        if field.attrs.opaque {
            let into_spec = item_of(field, "__into_spec");
            let is_default = cx.is_default(position, index);
            quote!(#into_spec(#parameter, #is_default))
        } else {
            quote!(__p::SpecInput::into_spec(#parameter))
        }
    });
    let doc = format!(
        "{summary} from the spec of each field, or the value of a static.\n\n# Errors\n\nIf no value could fit it."
    );
    let allow = allow_arguments(fields.len());
    let position = number(position);
    let count = number(fields.len());
    quote! {
        #[doc = #doc]
        #allow
        #[inline]
        #vis fn #name(#(#parameters),*) -> __p::Result<Self> {
            __p::new_spec::<#this, #count>(#position, [#(#specs),*])
        }
    }
}

fn getter(cx: &Context<'_>, index: usize, field: &Field) -> Option<TokenStream> {
    let Field {
        name,
        ty,
        deprecated,
        ..
    } = field;
    let vis = &cx.model.vis;
    let getter = field.getter.as_ref()?;
    let position = number(index);
    let (output, body) = if field.attrs.opaque {
        let from_spec = item_of(field, "__from_spec");
        let default = cx.default(0, index);
        (
            quote!(::core::option::Option<#ty>),
            quote!(#from_spec(&self.__spec, #position, #default)),
        )
    } else {
        let describe = item_of(field, "__describe");
        let body = quote!(__p::field_spec(&self.__spec, #position, #describe));
        (item_of(field, "SpecOutput"), body)
    };
    let doc =
        format!("The spec of `{name}`; for a static, its value, or `None` if any value fits.");
    Some(quote! {
        #[doc = #doc]
        #deprecated
        #[inline]
        #vis fn #getter(&self) -> #output {
            #body
        }
    })
}
