//! `impl Derived`: the type's table, its `validate` function, and the compile-time checks of attributes.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, LitInt, UnOp};

use super::{Context, declaration, item_of, option, record};
use crate::bounds::{Requirement, requirements};
use crate::model::Field;
use crate::names;
use crate::tokens::{generated_at, relocate};

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let header = cx.trait_header(&quote!(__p::Derived));
    let checks = model.fields().flat_map(|field| {
        let ty = &field.ty;
        let check =
            move |Requirement { marker, span, .. }| relocate(quote!(let () = <#ty as #marker>::HOLDS;), span);
        requirements(field).into_iter().map(check)
    });
    let warnings = namesakes(cx);
    let declaration = declaration::value(cx);
    let fields = model.variants.iter().map(|variant| {
        let fields = variant.fields.iter().map(field_info);
        quote!(&[#(#fields),*])
    });
    let batcher = model.attrs.custom_batch.as_ref();
    let batcher = option(batcher.map(|key| relocate(quote!(__p::CustomBatcher::of::<Self>()), key.span())));
    let validate = model.attrs.validate.as_ref().map(|path| {
        let call = quote_spanned!(generated_at(path.span())=> __p::validated::<Self, _>(self, #path));
        quote! {
            #[inline]
            fn __validate(&self) -> __p::Result<()> {
                #call
            }
        }
    });
    let opaque_nodes = record::opaque_nodes(cx);
    let has_checks = validate.is_some() || model.fields().any(|field| field.attrs.has_rules());
    let dims = dim_impls(cx);
    quote! {
        #header {
            const __HAS_CHECKS: ::core::primitive::bool = #has_checks;

            #[inline(never)]
            fn __info() -> &'static __p::RecordInfo {
                #(#checks)*
                #warnings
                const {
                    &__p::RecordInfo {
                        declaration: #declaration,
                        id: ::core::any::TypeId::of::<Self>,
                        fields: &[#(#fields),*],
                        batcher: #batcher,
                    }
                }
            }
            #opaque_nodes
            #validate
        }
        #dims
    }
}

/// Warns of `[heads]` beside a field `heads: usize`. A derive can warn only by using something deprecated.
fn namesakes(cx: &Context<'_>) -> TokenStream {
    const INTEGERS: [&str; 10] = ["usize", "u8", "u16", "u32", "u64", "isize", "i8", "i16", "i32", "i64"];
    let uses = cx.model.dim_uses();
    let integers =
        cx.model.fields().filter(|field| INTEGERS.contains(&&*field.ty.to_token_stream().to_string()));
    let warnings = integers.filter_map(|Field { name, .. }| {
        let (dim, _) = uses.iter().find(|(dim, _)| names::text(dim) == *name)?;
        let note = format!(
            "the dim `{name}` is not tied to the field `{name}`; for the field's value write `{{self.{dim}}}`, \
             or else rename the dim"
        );
        let mention = Ident::new("DIM_NAMED_LIKE_A_FIELD", dim.span());
        Some(quote!({
            #[deprecated(note = #note)]
            const #mention: () = ();
            let () = #mention;
        }))
    });
    warnings.collect()
}

fn field_info(field: &Field) -> TokenStream {
    let describe =
        if field.attrs.opaque { quote!(__p::TypeInfo::opaque) } else { item_of(field, "__describe") };
    let pad = option(field.attrs.pad.as_ref().map(|(_, value)| {
        let (span, value) = (generated_at(value.span()), widened(value));
        quote_spanned!(span=> || __p::PadValue::into_static(#value))
    }));
    quote!(__p::FieldInfo { describe: #describe, pad: #pad })
}

/// Gives a bare integer the type `i128`, as `i32` would not hold the padding of every dtype.
fn widened(value: &Expr) -> TokenStream {
    match value {
        Expr::Group(group) => widened(&group.expr),
        Expr::Paren(paren) => widened(&paren.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            let (minus, magnitude) = (&unary.op, widened(&unary.expr));
            quote!(#minus (#magnitude))
        }
        Expr::Lit(syn::ExprLit { lit: Lit::Int(integer), .. }) if integer.suffix().is_empty() => {
            let digits = format!("{}i128", integer.base10_digits());
            LitInt::new(&digits, generated_at(integer.span())).into_token_stream()
        }
        other => other.into_token_stream(),
    }
}

/// `HasDim` for each dim name. These have no bounds of ours, so recursive types can require them.
fn dim_impls(cx: &Context<'_>) -> TokenStream {
    let Context { model, parameters, arguments, .. } = cx;
    let (ident, clause) = (&model.ident, &model.generics.where_clause);
    let implement = |extra: TokenStream, key: TokenStream| {
        quote! {
            #[automatically_derived]
            impl<#parameters #extra> __p::HasDim<#key> for #ident #arguments #clause {}
        }
    };
    if cx.has_errors {
        // Some names may be lost, which the types that hold this one should not report.
        return implement(quote!(const __NAME: ::core::primitive::u64), quote!(__NAME));
    }
    let keys = cx.sizes.dim_names.iter().map(|name| Literal::u64_unsuffixed(names::dim_key(name)));
    keys.map(|key| implement(TokenStream::new(), quote!(#key))).collect()
}
