//! The where clause of the generated impls, and what attributes require of a field's type.
//!
//! Bounding every field type would overflow on recursive types, and bounding every parameter would
//! ask too much of `PhantomData<T>` and too little of `T::Item`. So:
//!
//! ```text
//! struct Foo<A, B, C: Iterator> { a: Vec<A>, b: Other<B>, c: C::Item, d: Other<A>, e: Option<Box<Self>> }
//! where A: Field, Other<B>: Field, C::Item: Field, Foo<A, B, C>: Clone + 'static
//! ```

use std::collections::HashSet;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{GenericArgument, PathArguments, PathSegment, Type, TypeParamBound, WherePredicate};

use crate::attr::{FieldAttrs, FieldDefault};
use crate::model::Model;
use crate::names;
use crate::tokens::mentions;

/// A marker trait that an attribute needs the field's type to implement.
pub struct Requirement {
    pub marker: TokenStream,
    /// The tokens to change if it does not.
    pub span: Span,
    pub kind: Needs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Structure,
    /// Something of the elements, which is checked at run time as well.
    Elements,
    DimName,
}

/// `has_entries` says that `len` is the declared rows.
pub fn requirements(attrs: &FieldAttrs, has_entries: bool) -> Vec<Requirement> {
    let mut all = Vec::new();
    let mut require = |marker, span, kind| all.push(Requirement { marker, span, kind });
    if let Some(span) =
        attrs.shape.as_ref().map(|shape| shape.key).or(attrs.pad.as_ref().map(|(key, _)| *key))
    {
        require(quote!(__p::HoldsTensors), span, Needs::Structure);
    }
    if let Some(dtype) = &attrs.dtype {
        let element = dtype.element();
        require(quote!(__p::HoldsDType<#element>), dtype.span, Needs::Elements);
    }
    if let Some((span, _)) = attrs.len {
        require(
            if has_entries { quote!(__p::HasEntries) } else { quote!(__p::HasLength) },
            span,
            Needs::Structure,
        );
    }
    if let Some((span, _)) = attrs.values {
        require(quote!(__p::HoldsNumbers), span, Needs::Elements);
    }
    for inner in attrs.ties.iter().map(|tie| &tie.inner).chain(&attrs.apart) {
        let key = Literal::u64_unsuffixed(names::dim_key(&names::text(inner)));
        require(quote!(__p::CanTie<#key>), inner.span(), Needs::DimName);
    }
    all
}

/// The user's predicates and ours.
pub fn predicates(model: &Model) -> Vec<TokenStream> {
    let declared = model.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let mut predicates: Vec<TokenStream> = declared.map(ToTokens::to_token_stream).collect();
    let scope = Scope { model, parameters: model.generics.type_params().map(|param| &param.ident).collect() };
    match &model.attrs.bound {
        Some(chosen) => predicates.extend(chosen.iter().map(ToTokens::to_token_stream)),
        None => predicates.extend(scope.inferred()),
    }
    for field in model.fields().filter(|field| scope.is_generic(&field.ty)) {
        let ty = &field.ty;
        // A named type has its dim names whatever its arguments, so a typo need not wait for a use.
        let is_named = scope.parts(ty).iter().all(|part| !scope.is_unknown(part));
        let needed = requirements(&field.attrs, model.has_entries(field));
        let deferred = needed.into_iter().filter(|needed| !(needed.kind == Needs::DimName && is_named));
        predicates.extend(deferred.map(|Requirement { marker, .. }| quote!(#ty: #marker)));
    }
    if !model.generics.params.is_empty() {
        let this = &model.this;
        predicates.push(quote!(#this: ::core::clone::Clone + 'static));
    }
    let mut seen = HashSet::new();
    predicates.retain(|predicate| seen.insert(predicate.to_string()));
    predicates
}

struct Scope<'a> {
    model: &'a Model,
    parameters: Vec<&'a Ident>,
}

impl<'a> Scope<'a> {
    fn inferred(&self) -> Vec<TokenStream> {
        let mut predicates = Vec::new();
        let mut parts = Vec::new();
        for field in self.model.fields().filter(|field| self.is_generic(&field.ty)) {
            let ty = &field.ty;
            if field.attrs.opaque {
                predicates.push(quote!(#ty: __p::Opaque));
            } else {
                parts.extend(self.parts(ty));
            }
            if matches!(field.attrs.default, Some(FieldDefault::Trait(_))) {
                predicates.push(quote!(#ty: ::core::default::Default));
            }
        }
        let mut good: Vec<&Ident> = parts.iter().filter_map(|part| self.as_parameter(part)).collect();
        good.extend(self.vouched_for());
        let is_doubtful = |ident: &Ident| self.parameters.contains(&ident) && !good.contains(&ident);
        for part in parts {
            let is_exempt =
                last_segment(part).is_some_and(|last| last.ident == "PhantomData") || self.is_recursive(part);
            if self.is_unknown(part) || (!is_exempt && (is_map(part) || mentions(part, &is_doubtful))) {
                predicates.push(quote!(#part: __p::Field));
            }
        }
        predicates
    }

    /// The generic types that `ty` holds, looking through the containers that we know by their spelling.
    fn parts(&self, ty: &'a Type) -> Vec<&'a Type> {
        let inner: Vec<&Type> = match ty {
            _ if !self.is_generic(ty) => Vec::new(),
            Type::Group(group) => vec![&group.elem],
            Type::Paren(paren) => vec![&paren.elem],
            Type::Array(array) => vec![&array.elem],
            Type::Tuple(tuple) => tuple.elems.iter().collect(),
            _ => match last_segment(ty).map(|last| (last.ident.to_string(), type_arguments(last))) {
                Some((name, arguments)) if !self.is_unknown(ty) => {
                    match (name.as_str(), arguments.as_slice()) {
                        ("Vec" | "Option" | "Box" | "Arc", [element]) => vec![element],
                        ("BTreeMap" | "HashMap", [key, value, hasher @ ..])
                            if !self.is_generic(key) && !hasher.iter().any(|ty| self.is_generic(ty)) =>
                        {
                            vec![value]
                        }
                        _ => return vec![ty],
                    }
                }
                _ => return vec![ty],
            },
        };
        inner.into_iter().flat_map(|ty| self.parts(ty)).collect()
    }

    /// The parameters that the user bounds by one of the runtime's traits.
    fn vouched_for(&self) -> Vec<&'a Ident> {
        let vouches = |bound: &TypeParamBound| match bound {
            TypeParamBound::Trait(bound) => bound.path.segments.last().is_some_and(|last| {
                ["Field", "Element", "Leaf", "ExtensionType"].iter().any(|name| last.ident == name)
            }),
            _ => false,
        };
        let generics = &self.model.generics;
        let inline = generics.type_params().filter(|param| param.bounds.iter().any(vouches));
        let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let clauses = clauses.filter_map(|predicate| match predicate {
            WherePredicate::Type(on) if on.bounds.iter().any(vouches) => self.as_parameter(&on.bounded_ty),
            _ => None,
        });
        inline.map(|param| &param.ident).chain(clauses).collect()
    }

    fn is_generic(&self, ty: &Type) -> bool {
        !self.parameters.is_empty() && mentions(ty, &|ident| self.parameters.contains(&ident))
    }

    fn as_parameter(&self, ty: &Type) -> Option<&'a Ident> {
        let Type::Path(path) = ty else { return None };
        self.parameters
            .iter()
            .copied()
            .find(|&parameter| path.qself.is_none() && path.path.is_ident(parameter))
    }

    /// Whether the spelling leaves open which type this is: a parameter, a projection or a macro call.
    fn is_unknown(&self, ty: &Type) -> bool {
        match ty {
            Type::Path(path) => {
                path.qself.is_some()
                    || path.path.segments.first().is_some_and(|first| self.parameters.contains(&&first.ident))
            }
            _ => matches!(ty, Type::Macro(_)),
        }
    }

    /// Whether a bound on `ty` would ask for the impl that it is on.
    fn is_recursive(&self, ty: &Type) -> bool {
        let Type::Path(path) = ty else { return false };
        let Some(last) = path.path.segments.last() else { return false };
        // `other::Foo<T>` is another type, and `Other<Foo<T>>` holds this one.
        let is_local = path.path.segments.len() == 1
            || ["self", "crate"].iter().any(|root| path.path.segments[0].ident == root);
        (is_local && last.ident == self.model.ident)
            || mentions(&last.arguments, &|ident| *ident == self.model.ident)
    }
}

pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// Being a field does not make a parameter a key, so such a map is always bounded.
fn is_map(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|last| last.ident == "BTreeMap" || last.ident == "HashMap")
}

pub fn type_arguments(segment: &PathSegment) -> Vec<&Type> {
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return Vec::new() };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}
