//! Warnings of declarations that are doubtful. A derive can warn only by using something deprecated.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::Context;
use crate::bounds::{last_segment, type_arguments};
use crate::dims::Role;
use crate::model::{Field, Model};
use crate::pattern::AxisKind;
use crate::tokens::mentions;
use crate::{dims, names};

const INTEGERS: [&str; 10] = ["usize", "u8", "u16", "u32", "u64", "isize", "i8", "i16", "i32", "i64"];

pub fn statements(cx: &Context<'_>) -> TokenStream {
    let mut statements = namesakes(cx.model);
    let mut doubts = if cx.has_errors { Vec::new() } else { doubtful_rows(cx.model) };
    doubts.extend(untied_names(cx).filter(|_| !cx.has_errors));
    if !doubts.is_empty() {
        // These came after the first release. With the attribute, they stay warnings under `deny(warnings)`.
        statements.extend(quote!(#[warn(warnings)] { #(#doubts)* }));
    }
    statements
}

fn warning(code: &str, span: Span, note: &str) -> TokenStream {
    let mention = Ident::new(code, span);
    quote!({
        #[deprecated(note = #note)]
        const #mention: () = ();
        let () = #mention;
    })
}

/// `[heads]` beside a field `heads: usize`.
fn namesakes(model: &Model) -> TokenStream {
    let uses = dims::uses(&model.field_attrs());
    let integers =
        model.fields().filter(|field| INTEGERS.contains(&&*field.ty.to_token_stream().to_string()));
    let warnings = integers.filter_map(|Field { name, .. }| {
        let (dim, _) = uses.iter().find(|(dim, role)| names::text(dim) == *name && *role != Role::Bound)?;
        let note = format!(
            "the dim `{name}` is not tied to the field `{name}`; for the field's value write `{{self.{dim}}}`, \
             or else rename the dim"
        );
        Some(warning("DIM_NAMED_LIKE_A_FIELD", dim.span(), &note))
    });
    warnings.collect()
}

/// Patterns that suggest rows other than axis 0, in a type that does not say where they are.
fn doubtful_rows(model: &Model) -> Vec<TokenStream> {
    if model.attrs.rows.is_some() || model.attrs.custom_batch.is_some() {
        return Vec::new();
    }
    let with_rows: Vec<&Field> = model.fields().filter(|field| field.attrs.shared.is_none()).collect();
    let mut warnings = Vec::from_iter(with_rows.iter().find_map(|field| batch_not_first(field)));
    let starts_with_batch = |field: &&&Field| matches!(field.attrs.axes().first().map(|axis| &axis.kind), Some(AxisKind::Rest(Some(name))) if is_batch(name));
    if let Some(batched) = with_rows.iter().find(starts_with_batch) {
        warnings.extend(with_rows.iter().filter_map(|field| without_batch(field, batched)));
    }
    warnings
}

fn is_batch(name: &Ident) -> bool {
    names::text(name) == "batch"
}

fn batch_not_first(field: &Field) -> Option<TokenStream> {
    let names: Vec<Option<&Ident>> = field.attrs.axes().iter().map(|axis| axis.kind.name()).collect();
    let position =
        names.iter().position(|name| name.is_some_and(is_batch)).filter(|&position| position > 0)?;
    let otherwise =
        names[0].map_or(String::new(), |first| format!(", or `#[extype(rows = {first})]` if that is meant"));
    let note = format!(
        "`batch` is not first in the pattern of `{}`, but the rows of this type are axis 0; \
         declare `#[extype(rows = batch)]`{otherwise}",
        field.name
    );
    Some(warning("BATCH_IS_NOT_THE_ROWS", names[position]?.span(), &note))
}

fn without_batch(field: &Field, batched: &Field) -> Option<TokenStream> {
    let shape = field.attrs.shape.as_ref()?;
    if field.attrs.has_axis("batch") || field.attrs.has_len("batch") {
        return None;
    }
    let note = format!(
        "`{}` has `batch @ ..` and `{}` does not, but its axis 0 would be cut with the rows; \
         mark it `shared`, or start its pattern with `batch @ ..`",
        batched.name, field.name
    );
    Some(warning("PATTERN_WITHOUT_BATCH", shape.key, &note))
}

/// A nested type that has one of this type's names, with no word of it in `dims`.
///
/// Only the compiler knows a nested type's names. It picks the deprecated constant of `__Nested` where the type
/// has the name, and that of the trait `Unrelated` where it does not.
fn untied_names(cx: &Context<'_>) -> Option<TokenStream> {
    let nested: Vec<&Field> = cx.model.fields().filter(|field| may_have_names(cx.model, field)).collect();
    let mut probes = Vec::new();
    for name in &cx.sizes.dim_names {
        let is_settled = |field: &Field| {
            let mut listed = field.attrs.ties.iter().map(|tie| &tie.inner).chain(&field.attrs.apart);
            listed.any(|inner| names::text(inner) == *name)
        };
        let key = Literal::u64_unsuffixed(names::dim_key(name));
        let uses = nested.iter().filter(|field| !is_settled(field)).map(|Field { ty, origin, .. }| {
            // The compiler warns only of a path that is the user's, from its first token to its last.
            let path = quote_spanned!(origin.span()=> __Nested::<#ty, #key>::_UNTIED_DIM);
            quote!(let () = #path;)
        });
        let uses: TokenStream = uses.collect();
        if uses.is_empty() {
            continue;
        }
        let note = format!(
            "this field's type has a dim `{name}` too, and the two may differ; \
             `dims({name})` ties them, and `dims({name} = _)` keeps them apart"
        );
        probes.push(quote! {
            impl<__T: __p::HasDim<#key>> __Nested<__T, #key> {
                #[deprecated(note = #note)]
                const _UNTIED_DIM: () = ();
            }
            #uses
        });
    }
    (!probes.is_empty()).then(|| {
        quote! {
            struct __Nested<__T, const __NAME: ::core::primitive::u64>(::core::marker::PhantomData<__T>);
            impl<__T, const __NAME: ::core::primitive::u64> __p::Unrelated for __Nested<__T, __NAME> {}
            use __p::Unrelated as _;
            #(#probes)*
        }
    })
}

/// False where the attributes or the spelling show that the field holds no other derived type. Each probe takes
/// time to compile.
fn may_have_names(model: &Model, field: &Field) -> bool {
    let attrs = &field.attrs;
    let holds_leaves =
        attrs.shape.is_some() || attrs.dtype.is_some() || attrs.pad.is_some() || attrs.values.is_some();
    let is_recursive = mentions(&field.ty, &|ident| *ident == model.ident);
    !(holds_leaves || attrs.opaque || is_recursive || is_plain(&field.ty))
}

fn is_plain(ty: &Type) -> bool {
    const PLAIN: [&str; 7] = ["Tensor", "DynTensor", "String", "bool", "f32", "f64", "DType"];
    const CONTAINERS: [&str; 6] = ["Option", "Vec", "Box", "Arc", "BTreeMap", "HashMap"];
    let Some(last) = last_segment(ty) else { return matches!(ty, Type::Tuple(_)) };
    let name = last.ident.to_string();
    if CONTAINERS.contains(&&*name) {
        return type_arguments(last).into_iter().all(is_plain);
    }
    PLAIN.contains(&&*name) || INTEGERS.contains(&&*name)
}
