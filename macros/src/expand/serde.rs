//! `Serialize` and `Deserialize`, for `#[extype(serde)]`.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;

use super::Context;
use crate::tokens::relocate;

/// A macro of the runtime writes the impls, as only the runtime knows whether its feature is on.
pub fn impls(cx: &Context<'_>) -> TokenStream {
    let Context {
        model,
        parameters,
        arguments,
        predicates,
        ..
    } = cx;
    let Some(key) = &model.attrs.serde else {
        return TokenStream::new();
    };
    let ident = &model.ident;
    // The error for a missing feature then points at the attribute.
    let name = relocate(quote!(__p::serde_for_value!), key.span());
    let mut input = Group::new(
        Delimiter::Brace,
        quote!([#parameters] [#ident #arguments] [#predicates]),
    );
    input.set_span(key.span());
    quote!(#name #input)
}
