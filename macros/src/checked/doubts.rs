//! The constants that refuse a doubtful function.
//!
//! They are `const` blocks, as an argument's type may be a parameter of the `impl` around it, which an item cannot
//! name. So `cargo build` reports them, and `cargo check` does not.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{FnArg, ItemFn, Pat, Type};

use super::model::{Model, spelled_result};
use crate::doubts::{Subject, reach_of, twin_check};
use crate::names;
use crate::spelling::{last_segment, type_arguments};
use crate::tokens::{mentions, number};

/// `returned` is the return type, with `_` for an `impl Trait`.
pub fn checks(
    model: &Model,
    function: &ItemFn,
    returned: &Type,
    dim_names: &[String],
) -> TokenStream {
    let names: Vec<String> = function.sig.inputs.iter().map(name_of).collect();
    let arguments = function.sig.inputs.iter().zip(&names).map(|(input, name)| {
        let ty = match input {
            FnArg::Receiver(_) => quote!(Self),
            FnArg::Typed(typed) => held(&typed.ty).to_token_stream(),
        };
        let attrs = model
            .arguments
            .iter()
            .find(|argument| argument.name == *name)
            .map(|argument| &argument.attrs);
        let is_generic = mentions(&ty, &|ident| {
            function
                .sig
                .generics
                .type_params()
                .any(|own| own.ident == *ident)
        });
        Subject {
            name,
            reach: reach(&ty),
            attrs,
            is_generic,
            span: input.span(),
        }
    });
    let arguments: Vec<Subject<'_>> = arguments.collect();
    let nested: Vec<&Subject<'_>> = arguments
        .iter()
        .filter(|argument| argument.may_be_nested())
        .collect();

    let no_owner = quote!("");
    let mut checks: Vec<TokenStream> = arguments
        .iter()
        .flat_map(Subject::attribute_checks)
        .collect();
    checks.extend(
        nested
            .iter()
            .filter_map(|argument| argument.untied_check(&no_owner, dim_names)),
    );
    checks.extend(twin_check(
        &nested,
        &no_owner,
        dim_names,
        function.sig.ident.span(),
    ));
    for (index, part) in model.results.iter().enumerate() {
        let reach = result_reach(function, returned, model.is_tuple.then_some(index));
        let subject = Subject {
            name: &part.name,
            reach,
            attrs: part.attrs.as_ref(),
            is_generic: false,
            span: returned.span(),
        };
        checks.extend(subject.attribute_checks());
    }
    quote!({
        use __p::NoField as _;
        #(const { #checks };)*
    })
}

fn name_of(input: &FnArg) -> String {
    match input {
        FnArg::Receiver(_) => "self".into(),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(binding) => names::text(&binding.ident),
            other => other.to_token_stream().to_string(),
        },
    }
}

/// The type under the borrowed forms that a checked argument may have.
fn held(ty: &Type) -> &Type {
    let option = last_segment(ty).filter(|last| last.ident == "Option");
    match (ty, option.map(type_arguments).as_deref()) {
        (Type::Reference(reference), _) => held(&reference.elem),
        (Type::Slice(slice), _) => held(&slice.elem),
        (Type::Group(group), _) => held(&group.elem),
        (Type::Paren(paren), _) => held(&paren.elem),
        (_, Some([inner])) => held(inner),
        _ => ty,
    }
}

fn reach(ty: &TokenStream) -> TokenStream {
    let is_unnameable = mentions(ty, &|ident| {
        ident == "impl" || ident == "dyn" || ident == "_"
    });
    if is_unnameable {
        quote!(__p::Reach::Unknown)
    } else {
        reach_of(ty)
    }
}

fn result_reach(function: &ItemFn, returned: &Type, part: Option<usize>) -> TokenStream {
    let whole = || reach(&quote!(<#returned as __p::CheckedReturn>::Value));
    match (spelled_result(function), part) {
        (Some(Type::Tuple(tuple)), Some(index)) => {
            reach(&held(&tuple.elems[index]).to_token_stream())
        }
        (Some(value), None) => reach(&held(value).to_token_stream()),
        (_, Some(index)) => {
            let (whole, index) = (whole(), number(index));
            quote!(#whole.part(#index))
        }
        (None, None) => whole(),
    }
}
