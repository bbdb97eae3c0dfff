//! `impl Derived`: the type's table, and the compile-time checks of attributes.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Context, doubts, item_of, number, option, record};
use crate::declaration::{Head, Member, widened};
use crate::model::Field;
use crate::pattern::{AxisKind, Term, with_our_self};
use crate::range::{Range, ValueBound};
use crate::requirements::{Requirement, requirements};
use crate::tokens::{generated_at, relocate};
use crate::{names, shape};

pub fn implementation(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let header = cx.trait_header(&quote!(__p::Derived));
    let mut checks = Vec::new();
    for field in model.fields() {
        let ty = &field.ty;
        for Requirement { marker, span, .. } in requirements(&field.attrs, model.has_entries(field))
        {
            checks.push(relocate(quote!(let _ = <#ty as #marker>::HOLDS;), span));
        }
    }
    let sizes = model.fields().flat_map(|field| field.attrs.sizes());
    let ranges = sizes.filter_map(|size| assert_not_empty(cx, size));
    let doubts = doubts::checks(cx);
    let declaration = declaration(cx);
    let fields = model.variants.iter().map(|variant| {
        let fields = variant.fields.iter().map(field_info);
        quote!(&[#(#fields),*])
    });
    let batcher = quote!(__p::CustomBatcher::of::<Self>());
    let key = model.attrs.custom_batch.as_ref();
    let batcher = option(key.map(|key| relocate(batcher, key.span())));

    let opaque_nodes = record::opaque_nodes(cx);
    let has_checks = validate(cx).is_some() || model.fields().any(|field| field.attrs.has_rules());

    quote! {
        #header {
            const __HAS_CHECKS: ::core::primitive::bool = #has_checks;
            const __DECLARATION: __p::Declaration = #declaration;

            #[inline(never)]
            fn __info() -> &'static __p::RecordInfo {
                #(#checks)*
                #(#ranges)*
                #doubts
                const {
                    &__p::RecordInfo {
                        declaration: <Self as __p::Derived>::__DECLARATION,
                        id: ::core::any::TypeId::of::<Self>,
                        fields: &[#(#fields),*],
                        batcher: #batcher,
                    }
                }
            }
            #opaque_nodes
        }

    }
}

fn declaration(cx: &Context<'_>) -> TokenStream {
    let model = cx.model;
    let head = Head {
        name: model
            .attrs
            .name
            .as_ref()
            .map_or_else(|| names::text(&model.ident), syn::LitStr::value),
        is_enum: model.is_enum,
        custom_batch: model.attrs.custom_batch.is_some(),
        rows: model.attrs.rows.as_ref(),
    };
    let variants = model.variants.iter().map(|variant| {
        let members = variant.fields.iter();
        let members = members.map(|field| Member {
            name: &field.name,
            stored: field.stored(),
            attrs: &field.attrs,
        });
        (
            variant.ident.as_ref().map(names::text).unwrap_or_default(),
            members.collect(),
        )
    });
    cx.sizes.declaration(&head, &variants.collect::<Vec<_>>())
}

/// `Read::__check_rules`.
pub fn check_rules(cx: &Context<'_>) -> Option<TokenStream> {
    let with_rules = cx
        .model
        .fields()
        .enumerate()
        .filter(|(_, field)| field.attrs.has_rules());
    let binds = Vec::from_iter(with_rules.map(|(index, field)| {
        let (index, member, erased) = (number(index), &field.member, item_of(field, "__erased"));
        quote!(__check.binds(#index, &__fields[#index], #erased(&self.#member)))
    }));
    (!binds.is_empty() && !cx.model.is_enum).then(|| {
        quote! {
            #[inline(never)]
            fn __check_rules(&self) -> __p::Result<()> {
                let __declaration = const { &<Self as __p::Derived>::__DECLARATION };
                let __fields = __declaration.struct_fields();
                let mut __check = __p::StructCheck::new(__declaration, self);
                let mut __all_bind = true;
                #(__all_bind = __all_bind && #binds;)*
                __check.finish(__all_bind)
            }
        }
    })
}

/// `Read::__validate`: the `values` attributes, and then the user's own function.
pub fn validate(cx: &Context<'_>) -> Option<TokenStream> {
    let ranges = cx
        .sizes
        .value_ranges(&cx.model.field_attrs(), with_our_self);
    let values = (!ranges.is_empty()).then(|| quote!(__p::check_values(self)));
    let lend_ranges = values.as_ref().map(|_| {
        quote! {
            #[inline]
            fn __value_ranges(
                &self,
                __visit: &mut dyn ::core::ops::FnMut(&[__p::ValueRange]) -> __p::Result<()>,
            ) -> __p::Result<()> {
                __visit(&[#(#ranges),*])
            }
        }
    });
    let own = cx.model.attrs.validate.as_ref().map(|path| {
        let span = generated_at(path.span());
        quote_spanned!(span=> __p::validated::<Self, _>(self, #path))
    });
    let calls = match (values, own) {
        (Some(values), Some(own)) => quote!(#values?; #own),
        (values, own) => values.or(own)?,
    };
    let mut bounds = (cx.model.fields())
        .flat_map(|field| &field.attrs.values)
        .flat_map(|(_, range)| range.bounds());
    let for_rows = (cx.model.attrs.validate.is_some()
        || bounds.any(ValueBound::may_follow_tensors))
    .then(|| {
        quote!(
            fn __has_rules_for_rows(&self) -> ::core::primitive::bool {
                true
            }
        )
    });
    Some(quote! {
        #lend_ranges

        #[inline]
        fn __validate(&self) -> __p::Result<()> {
            #calls
        }
        #for_rows
    })
}

/// Only the compiler knows whether a range between constants is empty.
fn assert_not_empty(cx: &Context<'_>, size: &AxisKind) -> Option<TokenStream> {
    let AxisKind::Range(_, range @ Range { end: Some(end), .. }) = size else {
        return None;
    };
    let mut is_left_to_run_time = false;
    for bound in range.bounds() {
        bound.visit_atoms(&mut |atom| is_left_to_run_time |= matches!(atom, Term::Own(..)));
    }
    if is_left_to_run_time || range.bounds().all(|bound| bound.literal().is_some()) {
        return None;
    }
    let start = shape::size(range.start.as_ref().unwrap_or(&Term::Literal(0))).ok()?;
    let end = shape::size(end).ok()?;
    let is_inclusive = range.is_inclusive;
    let assertion = quote!(__p::assert_not_empty(#start, #end, #is_inclusive));
    let statement = doubts::in_constant(cx, &assertion);
    Some(relocate(statement, range.tokens.span()))
}

fn field_info(field: &Field) -> TokenStream {
    let attrs = &field.attrs;
    let describe = if attrs.opaque {
        quote!(__p::TypeInfo::opaque)
    } else {
        item_of(field, "__describe")
    };
    let pad = attrs.pad.as_ref().map(|(_, value)| {
        let widened = widened(value);
        quote_spanned!(generated_at(value.span())=> || __p::PadValue::into_static(#widened))
    });
    let aliases = &attrs.aliases;
    let pad = option(pad);
    quote!(__p::FieldInfo { describe: #describe, pad: #pad, aliases: &[#(#aliases),*] })
}
