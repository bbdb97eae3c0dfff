//! `shape![..]`.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use crate::errors::{Errors, fail};
use crate::names;
use crate::pattern::{self, Axis, AxisKind, Term};
use crate::tokens::{is_punct, option};

/// Expands `path::to::extype; axes`.
pub fn expand(input: TokenStream) -> TokenStream {
    let mut trees = input.into_iter();
    let krate: TokenStream = trees
        .by_ref()
        .take_while(|tree| !is_punct(tree, ';'))
        .collect();
    let mut errors = Errors::default();
    let axes = pattern::axes(trees.collect(), &mut errors);
    check_groups(&axes, &mut errors);
    let parts: Vec<_> = axes
        .iter()
        .filter_map(|axis| errors.keep(part(axis)))
        .collect();
    let shape = quote!(#krate::__private::build_shape(&[#(#krate::__private::Axis::#parts),*]));
    if errors.is_empty() {
        return shape;
    }
    let errors = errors.into_tokens();
    quote!({ #errors #shape })
}

fn check_groups(axes: &[Axis], errors: &mut Errors) {
    let group = axes.iter().find_map(|axis| match &axis.kind {
        AxisKind::Rest(group) => group.as_ref().map(names::text),
        _ => None,
    });
    let Some(group) = group else { return };
    for axis in axes {
        let name = match &axis.kind {
            AxisKind::Term(Term::Name(name)) => names::text(name),
            AxisKind::Label(label) => label.value(),
            _ => continue,
        };
        if name == group {
            errors.at(&axis.tokens, crate::dims::group_as_size(&name));
        }
    }
}

fn part(axis: &Axis) -> syn::Result<TokenStream> {
    let text = |name| names::text(name).to_token_stream();
    let (size, name) = match &axis.kind {
        AxisKind::Any => (None, None),
        AxisKind::Rest(group) => {
            let name = option(group.as_ref().map(text));
            return Ok(quote!(Rest { name: #name }));
        }
        AxisKind::Label(label) if label.value().is_empty() => {
            return fail(
                label,
                "a label cannot be empty; write `_` for an axis without a name",
            );
        }
        AxisKind::Label(label) => (None, Some(label.to_token_stream())),
        AxisKind::Range(..) => {
            return fail(
                &axis.tokens,
                "`shape!` has no ranges; declare one on a field, with `#[extype(shape = ..)]`",
            );
        }
        AxisKind::Term(Term::Name(name)) => (None, Some(text(name))),
        AxisKind::Term(term) => (Some(size(term)?), None),
    };
    let [size, name] = [size, name].map(option);
    Ok(quote!(One { size: #size, name: #name }))
}

/// A term without dim names, as a Rust expression.
pub fn size(term: &Term) -> syn::Result<TokenStream> {
    match term {
        Term::Literal(size) => {
            let size = Literal::usize_unsuffixed(*size);
            Ok(quote!(#size))
        }
        Term::Value(expression) | Term::Own(expression, _) => Ok(expression.clone()),
        Term::Name(name) => fail(
            name,
            format!(
                "`shape!` has no arithmetic over dim names; for the value of a variable, write `{{{name}}}`"
            ),
        ),
        Term::Binary(operator, operands) => {
            let operator = proc_macro2::Punct::new(*operator, proc_macro2::Spacing::Alone);
            let left = size(&operands[0])?;
            let right = size(&operands[1])?;
            Ok(quote!((#left) #operator (#right)))
        }
    }
}
