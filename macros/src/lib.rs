//! The derive and the shape macro of `extype`. Depend on that crate instead.
//!
//! The derive is a pipeline: `attr` and `pattern` parse, `model` gathers, `check` refuses, `bounds`
//! infers the where clause, and `expand` writes one item a file.

mod attr;
mod bounds;
mod check;
mod dtype;
mod errors;
mod expand;
mod model;
mod names;
mod pattern;
mod shape;
mod tokens;

use proc_macro::TokenStream;

/// Derives `ExtensionType`, `Field`, `PartialEq`, a checked constructor, accessors and a spec type.
#[proc_macro_derive(ExtensionType, attributes(extype))]
pub fn derive_extension_type(input: TokenStream) -> TokenStream {
    expand::derive(&syn::parse_macro_input!(input)).into()
}

/// The body of `extype::shape!`, which passes its crate's path and a `;` before the axes.
#[proc_macro]
pub fn shape(input: TokenStream) -> TokenStream {
    shape::expand(input.into()).into()
}
