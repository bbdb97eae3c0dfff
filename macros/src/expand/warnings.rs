//! Warnings of declarations that are doubtful. A derive can warn only by using something deprecated.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::Context;
use crate::dims::Role;
use crate::model::{Field, Model};
use crate::pattern::AxisKind;
use crate::spelling::{last_segment, type_arguments};
use crate::tokens::mentions;
use crate::{dims, names};

const INTEGERS: [&str; 10] = ["usize", "u8", "u16", "u32", "u64", "isize", "i8", "i16", "i32", "i64"];

pub fn statements(cx: &Context<'_>) -> TokenStream {
    let mut statements = namesakes(cx.model);
    if cx.has_errors {
        return statements;
    }
    let mut doubts = doubtful_rows(cx.model);
    doubts.extend(untied_names(cx));
    if !doubts.is_empty() {
        // A program that built against the first release must still build. With this attribute,
        // the newer warnings stay warnings under `deny(warnings)`.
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
        let (dim, _) = uses.iter().find(|(dim, role)| names::is(dim, name) && *role != Role::Bound)?;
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
    if let Some(batched) = with_rows.iter().find(|field| starts_with_batch(field)) {
        warnings.extend(with_rows.iter().filter_map(|field| without_batch(field, batched)));
    }
    warnings
}

/// Whether the pattern starts with `batch @ ..`.
fn starts_with_batch(field: &Field) -> bool {
    let Some(first) = field.attrs.axes().first() else { return false };
    matches!(first.kind, AxisKind::Rest(_)) && first.kind.is_named("batch")
}

fn batch_not_first(field: &Field) -> Option<TokenStream> {
    let axes = field.attrs.axes();
    let position = axes.iter().position(|axis| axis.kind.is_named("batch"))?;
    if position == 0 {
        return None;
    }
    let otherwise = match axes[0].kind.name() {
        Some(first) => format!(", or `#[extype(rows = {first})]` if that is meant"),
        None => String::new(),
    };
    let note = format!(
        "`batch` is not first in the pattern of `{}`, but the rows of this type are axis 0; \
         declare `#[extype(rows = batch)]`{otherwise}",
        field.name
    );
    Some(warning("BATCH_IS_NOT_THE_ROWS", axes[position].kind.name()?.span(), &note))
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

/// Warns of each nested type that declares one of this type's names, unless `dims` lists it.
///
/// Only the compiler knows a nested type's names. It picks the deprecated constant of `__Nested` where the type
/// has the name, and that of the trait `Unrelated` where it does not.
fn untied_names(cx: &Context<'_>) -> Option<TokenStream> {
    let nested: Vec<&Field> = cx.model.fields().filter(|field| may_have_names(cx.model, field)).collect();
    let mut probes = Vec::new();
    for name in &cx.sizes.dim_names {
        let is_settled = |field: &Field| field.attrs.inner_names().any(|inner| names::is(inner, name));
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
