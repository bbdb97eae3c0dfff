//! Arguments under `cfg` and `cfg_attr`, which the compiler has not yet settled when it calls an attribute.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, ItemFn, parse_quote};

use super::model::{attributes_of, crate_path};
use crate::errors::Errors;
use crate::pattern::items;
use crate::tokens::mentions;

/// Two copies of the function, for when the first condition on a checked argument holds and for when it does
/// not. The compiler keeps one, and calls `checked` on it again.
pub fn alternatives(options: &TokenStream, function: &ItemFn) -> Option<TokenStream> {
    let mut inputs = function.sig.inputs.clone();
    let is_ours = |attr: &Attribute| mentions(attr, &|ident| ident == "extype");
    let checked = inputs
        .iter_mut()
        .map(attributes_of)
        .filter(|attrs| attrs.iter().any(is_ours));
    let (condition, _) = checked.flatten().find_map(|attr| parts(attr))?;
    let holds = settled(function, &condition, true);
    let fails = settled(function, &condition, false);
    let krate = crate_path(options);
    Some(quote! {
        #[cfg(#condition)]
        #[#krate::checked(#options)]
        #holds

        #[cfg(not(#condition))]
        #[#krate::checked(#options)]
        #fails
    })
}

/// The condition of a `cfg` or a `cfg_attr`, and the attributes that the latter adds.
fn parts(attr: &Attribute) -> Option<(TokenStream, Vec<Attribute>)> {
    let list = attr.meta.require_list().ok()?;
    if !list.path.is_ident("cfg") && !list.path.is_ident("cfg_attr") {
        return None;
    }
    let items = items(list.tokens.clone(), &mut Errors::default());
    let mut items = items.into_iter().map(TokenStream::from_iter);
    let condition = items.next()?;
    Some((
        condition,
        items.map(|added| parse_quote!(#[#added])).collect(),
    ))
}

/// The function as the compiler would leave it, given whether `condition` holds.
fn settled(function: &ItemFn, condition: &TokenStream, holds: bool) -> ItemFn {
    let mut function = function.clone();
    for mut input in std::mem::take(&mut function.sig.inputs) {
        let attrs = attributes_of(&mut input);
        let mut is_present = true;
        for attr in std::mem::take(attrs) {
            match parts(&attr).filter(|(own, _)| own.to_string() == condition.to_string()) {
                None => attrs.push(attr),
                Some((_, added)) if holds => attrs.extend(added),
                Some(_) => is_present &= !attr.path().is_ident("cfg"),
            }
        }
        if is_present {
            function.sig.inputs.push(input);
        }
    }
    function
}
