//! The macros of `extype`. Depend on that crate instead.
//!
//! The derive is a pipeline: `attr`, `pattern` and `range` parse; `model` gathers; `check`,
//! `dims` and `rows` refuse; `bounds` and `requirements` say what types must implement;
//! `doubts` has the checks that need the types themselves; and
//! `expand` writes one item a file. `checked` shares the parsers, `dims`, `requirements` and
//! `declaration`.

mod attr;
mod bounds;
mod check;
mod checked;
mod declaration;
mod dims;
mod doubts;
mod dtype;
mod errors;
mod expand;
mod model;
mod names;
mod pattern;
mod range;
mod requirements;
mod rows;
mod shape;
mod spelling;
mod tokens;

use proc_macro::TokenStream;

/// Derives `ExtensionType`, `Field`, `PartialEq`, a checked constructor, accessors and a spec type.
#[proc_macro_derive(ExtensionType, attributes(extype))]
pub fn derive_extension_type(input: TokenStream) -> TokenStream {
    expand::derive(&syn::parse_macro_input!(input)).into()
}

/// Checks the arguments and the result of a function against their attributes.
#[proc_macro_attribute]
pub fn checked(options: TokenStream, item: TokenStream) -> TokenStream {
    checked::expand(options.into(), item.into()).into()
}

/// The body of `extype::shape!`, which passes its crate's path and a `;` before the axes.
#[proc_macro]
pub fn shape(input: TokenStream) -> TokenStream {
    shape::expand(input.into()).into()
}
