//! What a type tells the compiler of its dim names, and the constants that refuse a doubtful declaration.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Type;
use syn::spanned::Spanned;

use super::{Context, item_of, option};
use crate::dims::{self, Role};
use crate::doubts::{Subject, reach_of, require, twin_check};
use crate::model::{Field, Model};
use crate::names;
use crate::spelling::{last_segment, type_arguments};
use crate::tokens::mentions;

/// The `__REACH` constants of `impl Field`.
pub fn reach(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    if cx.has_errors {
        // An attribute that did not parse may have declared any name.
        return quote!(
            const __REACH_0: __p::Reach = __p::Reach::Unknown;
        );
    }
    if !model.is_enum {
        let (path, dims) = (path_of(model), &cx.sizes.dim_names);
        let rows = option(
            model
                .attrs
                .rows
                .as_ref()
                .map(|rows| names::text(rows).to_token_stream()),
        );
        let names = quote!(__p::StructNames { path: #path, dims: &[#(#dims),*], rows: #rows });
        return quote!(const __REACH_0: __p::Reach = __p::Reach::Struct(&#names););
    }
    let mut seen = HashSet::new();
    let mut fields: Vec<&Field> = model
        .fields()
        .filter(|field| !field.attrs.opaque && !is_plain(&field.ty))
        .collect();
    fields.retain(|field| seen.insert(field.ty.to_token_stream().to_string()));
    let levels = (1..=3usize).filter(|_| !fields.is_empty()).map(|level| {
        let name = format_ident!("__REACH_{level}");
        let inner = fields
            .iter()
            .map(|field| item_of(field, &format!("__REACH_{}", level - 1)));
        quote!(const #name: __p::Reach = __p::Reach::Within(&[#(#inner),*]);)
    });
    levels.collect()
}

fn path_of(model: &Model) -> TokenStream {
    let name = names::text(&model.ident);
    quote!(::core::concat!(::core::module_path!(), "::", #name))
}

/// Statements for a function of the type's impl.
pub fn checks(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    if cx.has_errors {
        return TokenStream::new();
    }
    let (owner, dim_names) = (path_of(model), &cx.sizes.dim_names);
    let mut checks = Vec::new();
    let mut nested = Vec::new();
    for field in model.fields() {
        let subject = Subject {
            name: &field.name,
            reach: reach_of(&field.ty),
            attrs: Some(&field.attrs),
            is_generic: names_a_parameter(cx, &field.ty),
            span: field.origin.span(),
        };
        checks.extend(subject.attribute_checks());
        checks.extend(namesake_check(model, &subject));
        if !model.is_enum && subject.may_be_nested() && !is_plain(&field.ty) {
            checks.extend(subject.untied_check(&owner, dim_names));
            nested.push(subject);
        }
    }
    // The fields of a known type are checked apart, so that their error needs no instantiation.
    let known: Vec<&Subject<'_>> = nested
        .iter()
        .filter(|subject| !subject.is_generic)
        .collect();
    checks.extend(twin_check(&known, &owner, dim_names, model.ident.span()));
    if known.len() < nested.len() {
        checks.extend(twin_check(
            &Vec::from_iter(&nested),
            &owner,
            dim_names,
            model.ident.span(),
        ));
    }
    let statements: TokenStream = checks.iter().map(|check| in_constant(cx, check)).collect();
    if statements.is_empty() {
        statements
    } else {
        quote!(use __p::NoField as _; #statements)
    }
}

/// `cargo check` evaluates a `const` item and not a `const` block. But only the block can name `Self` or a
/// parameter.
pub fn in_constant(cx: &Context<'_>, check: &TokenStream) -> TokenStream {
    if names_a_parameter(cx, check) {
        quote!(const { #check };)
    } else {
        quote!(const _: () = #check;)
    }
}

fn names_a_parameter(cx: &Context<'_>, tokens: impl ToTokens) -> bool {
    let generics = &cx.model.generics;
    let types = || generics.type_params().map(|parameter| &parameter.ident);
    let constants = || generics.const_params().map(|parameter| &parameter.ident);
    mentions(tokens, &|ident| {
        ident == "Self"
            || types()
                .chain(constants())
                .any(|parameter| parameter == ident)
    })
}

/// `[heads]` beside a field `heads: usize`.
fn namesake_check(model: &Model, field: &Subject<'_>) -> Option<TokenStream> {
    let Subject { name, reach, .. } = field;
    let uses = dims::uses(&model.field_attrs());
    let (dim, _) = uses
        .iter()
        .find(|(dim, role)| names::is(dim, name) && *role != Role::Bound)?;
    let message = format!(
        "the dim `{name}` is not tied to the field `{name}`; for the field's value write `{{self.{dim}}}`, or else \
         rename the dim"
    );
    Some(require(&quote!(!#reach.is_integer()), &message, dim.span()))
}

/// Whether the spelling shows that the type holds no struct. Each check takes time to compile.
fn is_plain(ty: &Type) -> bool {
    const PLAIN: [&str; 12] = [
        "Tensor",
        "DynTensor",
        "String",
        "bool",
        "f32",
        "f64",
        "usize",
        "u8",
        "u32",
        "u64",
        "i32",
        "i64",
    ];
    const CONTAINERS: [&str; 6] = ["Option", "Vec", "Box", "Arc", "BTreeMap", "HashMap"];
    let Some(last) = last_segment(ty) else {
        return false;
    };
    let name = last.ident.to_string();
    if CONTAINERS.contains(&&*name) {
        return type_arguments(last).into_iter().all(is_plain);
    }
    PLAIN.contains(&&*name)
}
