//! The generated items, one a file.
//!
//! Impls go in an anonymous constant, where `__p` names the runtime's hidden module. Locals start with
//! `__`, because a constant of the same name would turn them into patterns.

mod derived;
mod docs;
mod doubts;
mod field;
mod fields;
mod methods;
mod record;
mod serde;
mod spec;
mod spec_methods;
mod stub;
#[cfg(test)]
mod tests;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::DeriveInput;

use crate::declaration::Sizes;
use crate::errors::Errors;
use crate::model::{Field, Model};
use crate::tokens::{number, option, trait_item};
use crate::{bounds, check};

pub fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let is_supported = check::form(input, &mut errors);
    let mut model = Model::new(input, &mut errors);
    check::model(input, &mut model, &mut errors);
    // The model leaves out what was wrong, so the rest is still generated and the type's uses compile.
    let items = if is_supported {
        items(&Context::new(&model, !errors.is_empty()))
    } else {
        stub::impls(&model)
    };
    let errors = errors.into_tokens();
    quote!(#errors #items)
}

fn items(cx: &Context<'_>) -> TokenStream {
    let Model {
        private, allows, ..
    } = cx.model;
    let spec = spec::definition(cx);
    let fields = fields::definition(cx);
    let impls = [
        record::implementation(cx),
        derived::implementation(cx),
        field::impls(cx),
        methods::implementation(cx),
        fields::implementation(cx),
        serde::impls(cx),
        spec::impls(cx),
        spec_methods::implementation(cx),
    ];
    quote! {
        #spec
        #fields
        #allows
        const _: () = {
            use #private as __p;
            #(#impls)*
        };
    }
}

/// The model, and what several items derive from it.
struct Context<'a> {
    model: &'a Model,
    sizes: Sizes<'a>,
    has_errors: bool,
    /// The parameters with their bounds and without defaults, and no angle brackets.
    parameters: TokenStream,
    /// `<T, N>`, or nothing.
    arguments: TokenStream,
    /// The user's predicates and ours.
    predicates: TokenStream,
}

impl<'a> Context<'a> {
    fn new(model: &'a Model, has_errors: bool) -> Self {
        let (_, arguments, _) = model.generics.split_for_impl();
        let parameters = model.generics.params.iter().cloned().map(|mut parameter| {
            match &mut parameter {
                syn::GenericParam::Type(parameter) => parameter.default = None,
                syn::GenericParam::Const(parameter) => parameter.default = None,
                syn::GenericParam::Lifetime(_) => {}
            }
            parameter
        });
        let predicates = bounds::predicates(model);
        Self {
            model,
            sizes: Sizes::new(&model.field_attrs(), model.attrs.rows.as_ref()),
            has_errors,
            parameters: quote!(#(#parameters,)*),
            arguments: quote!(#arguments),
            predicates: quote!(#(#predicates,)*),
        }
    }

    /// `impl<..> Target<..> where ..`, for the type or a companion. `target` may start with `Trait for`.
    fn header(&self, target: &TokenStream) -> TokenStream {
        let Self {
            parameters,
            arguments,
            predicates,
            ..
        } = self;
        if parameters.is_empty() && predicates.is_empty() {
            return quote!(impl #target);
        }
        quote!(impl<#parameters> #target #arguments where #predicates)
    }

    /// The start of a trait's impl for the type itself.
    fn trait_header(&self, name: &TokenStream) -> TokenStream {
        let ident = &self.model.ident;
        let header = self.header(&quote!(#name for #ident));
        quote!(#[automatically_derived] #header)
    }

    /// The private function that gives a field's default. Written once, a mistake in it is reported once.
    fn default_function(variant: usize, index: usize) -> Ident {
        format_ident!("__default_{variant}_{index}")
    }

    /// The path of a field's default function, if it has one.
    fn default_path(&self, variant: usize, index: usize) -> Option<TokenStream> {
        let this = &self.model.this;
        let field = &self.model.variants[variant].fields[index];
        let function = Self::default_function(variant, index);
        field
            .attrs
            .default
            .is_some()
            .then(|| quote!(#this::#function))
    }

    /// An `Option<fn() -> T>` of the field's default.
    fn default(&self, variant: usize, index: usize) -> TokenStream {
        option(self.default_path(variant, index))
    }

    /// The runtime's `IsDefault` for an opaque field.
    fn is_default(&self, variant: usize, index: usize) -> TokenStream {
        let equals = item_of(&self.model.variants[variant].fields[index], "__equals");
        let default = self.default_path(variant, index);
        option(default.map(|default| quote!(|__value| #equals(&#default(), __value))))
    }
}

/// `<Type as Field>::item`, or `<Type as Opaque>::item` for an opaque field.
///
/// Every use of a field's type goes through here, so that a wrong type gives one error.
fn item_of(field: &Field, item: &str) -> TokenStream {
    let bound = if field.attrs.opaque {
        quote!(__p::Opaque)
    } else {
        quote!(__p::Field)
    };
    trait_item(&field.ty, &bound, item)
}

/// Clippy counts the parameters of generated functions too.
fn allow_arguments(count: usize) -> Option<TokenStream> {
    (count > 7).then(|| quote!(#[allow(clippy::too_many_arguments)]))
}

fn local(index: usize) -> Ident {
    Ident::new(&format!("__{index}"), Span::call_site())
}
