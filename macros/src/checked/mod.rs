//! `#[checked]`: the attributes of fields, on the arguments and the result of a function.
//!
//! `cfg` settles conditional arguments, `model` gathers and refuses, `locals` finds the names that the body
//! uses, `doubts` has the checks that need the types, and `expand` writes the new body.

mod cfg;
mod doubts;
mod expand;
mod locals;
mod model;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ItemFn;

use self::model::Model;
use crate::errors::Errors;

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        errors.at(
            quote!(checked),
            "`checked` goes on a function or a method that has a body; for a type, derive `ExtensionType`",
        );
        return quote!(#item)
            .into_iter()
            .chain(errors.into_tokens())
            .collect();
    };
    if let Some(alternatives) = cfg::alternatives(&options, &function) {
        return alternatives;
    }
    let model = Model::take_from(&mut function, options, &mut errors);
    if model.can_fail {
        let locals = locals::locals(&model, &function, &mut errors);
        *function.block = expand::body(&model, &function, &locals, errors.is_empty());
    }
    errors
        .into_tokens()
        .into_iter()
        .chain(function.into_token_stream())
        .collect()
}
