//! The shape grammar, through `shape!` and the derive. An input is `axes;ties`.

#![no_main]

// A proc-macro crate cannot be linked, so its modules are compiled here.
#[path = "../../macros/src/attr/mod.rs"]
mod attr;
#[path = "../../macros/src/bounds.rs"]
mod bounds;
#[path = "../../macros/src/check.rs"]
mod check;
#[path = "../../macros/src/declaration.rs"]
mod declaration;
#[path = "../../macros/src/dims.rs"]
mod dims;
#[path = "../../macros/src/doubts.rs"]
mod doubts;
#[path = "../../macros/src/dtype.rs"]
mod dtype;
#[path = "../../macros/src/errors.rs"]
mod errors;
#[path = "../../macros/src/expand/mod.rs"]
mod expand;
#[path = "../../macros/src/model.rs"]
mod model;
#[path = "../../macros/src/names.rs"]
mod names;
#[path = "../../macros/src/pattern.rs"]
mod pattern;
#[path = "../../macros/src/range.rs"]
mod range;
#[path = "../../macros/src/requirements.rs"]
mod requirements;
#[path = "../../macros/src/rows.rs"]
mod rows;
#[path = "../../macros/src/shape.rs"]
mod shape;
#[path = "../../macros/src/spelling.rs"]
mod spelling;
#[path = "../../macros/src/tokens.rs"]
mod tokens;

use libfuzzer_sys::fuzz_target;
use proc_macro2::TokenStream;
use quote::quote;

const SEEDS: [&str; 6] = [
    "batch @ .., seq, 3, _;input = seq, batch",
    "batch @ 1..=64, {self.heads} * size, 1..{MOST};input = _",
    "n, 2 * (n + 1) / 3 - {WIDTH};output = 4 * n",
    "{self.heads}, {self.heads * 2}, ..;input = {self.heads}",
    "\"past + 1\", r#type, 0x10, 1usize;r#type",
    "{if A { 1 } else { config::B }} * {f(1, 2) as usize};",
];

fuzz_target!(init: extype_fuzz::seed("shapes", SEEDS), |text: &str| {
    // Deeper nesting overflows the stack in syn, as it does in the compiler.
    if text.len() > 200 {
        return;
    }
    let (axes, ties) = text.rsplit_once(';').unwrap_or((text, ""));
    let (Ok(axes), Ok(ties)) = (axes.parse::<TokenStream>(), ties.parse::<TokenStream>()) else { return };
    let shape = shape::expand(quote!(extype; #axes));
    syn::parse2::<syn::Expr>(shape.clone()).unwrap_or_else(|error| panic!("{error}: {shape}"));

    let items = expand::derive(&syn::parse_quote! {
        struct Layer {
            #[extype(shape = [#axes])]
            weight: Tensor<f32>,
            #[extype(dims(#ties))]
            inner: Inner,
            heads: usize,
        }
    });
    syn::parse2::<syn::File>(items.clone()).unwrap_or_else(|error| panic!("{error}: {items}"));
});
