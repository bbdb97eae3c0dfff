//! The where clause of the generated impls.
//!
//! Bounding every field type would overflow on recursive types, and bounding every parameter would
//! ask too much of `PhantomData<T>` and too little of `T::Item`. So:
//!
//! ```text
//! struct Foo<A, B, C: Iterator> { a: Vec<A>, b: Other<B>, c: C::Item, d: Other<A>, e: Option<Box<Self>> }
//! where A: Field, Other<B>: Field, C::Item: Field, Foo<A, B, C>: Clone + 'static
//! ```

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Type, TypeParamBound, WherePredicate};

use crate::attr::FieldDefault;
use crate::model::Model;
use crate::requirements::{Requirement, requirements};
use crate::spelling::{is_map, last_segment, type_arguments};
use crate::tokens::mentions;

/// The user's predicates and ours.
pub fn predicates(model: &Model) -> Vec<TokenStream> {
    let declared = model
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let mut predicates: Vec<TokenStream> = declared.map(ToTokens::to_token_stream).collect();
    let parameters = model
        .generics
        .type_params()
        .map(|param| &param.ident)
        .collect();
    let scope = Scope { model, parameters };
    match &model.attrs.bound {
        Some(chosen) => predicates.extend(chosen.iter().map(ToTokens::to_token_stream)),
        None => predicates.extend(scope.inferred()),
    }
    for field in model.fields().filter(|field| scope.is_generic(&field.ty)) {
        let ty = &field.ty;
        for Requirement { marker, .. } in requirements(&field.attrs, model.has_entries(field)) {
            predicates.push(quote!(#ty: #marker));
        }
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
        for field in self
            .model
            .fields()
            .filter(|field| self.is_generic(&field.ty))
        {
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
        // The parameters that are fields already, by our bound or by the user's.
        let mut known: Vec<&Ident> = parts
            .iter()
            .filter_map(|part| self.as_parameter(part))
            .collect();
        known.extend(self.vouched_for());
        let is_doubtful =
            |ident: &Ident| self.parameters.contains(&ident) && !known.contains(&ident);
        for part in parts {
            let is_phantom = last_segment(part).is_some_and(|last| last.ident == "PhantomData");
            let is_exempt = is_phantom || self.is_recursive(part);
            // A parameter that is a field need not be a valid key, so a map is always bounded.
            let may_be_no_field = is_map(part) || mentions(part, &is_doubtful);
            if self.is_unknown(part) || (may_be_no_field && !is_exempt) {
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
            _ => match self.content(ty) {
                Some(content) => vec![content],
                None => return vec![ty],
            },
        };
        inner.into_iter().flat_map(|ty| self.parts(ty)).collect()
    }

    /// What a standard container holds, if the container is a field whenever that is.
    fn content(&self, ty: &'a Type) -> Option<&'a Type> {
        let last = last_segment(ty).filter(|_| !self.is_unknown(ty))?;
        match (
            last.ident.to_string().as_str(),
            type_arguments(last).as_slice(),
        ) {
            ("Vec" | "Option" | "Box" | "Arc", [element]) => Some(element),
            ("BTreeMap" | "HashMap", [key, value, hasher @ ..]) => {
                let has_generic_hasher = hasher.iter().any(|ty| self.is_generic(ty));
                (!self.is_generic(key) && !has_generic_hasher).then_some(value)
            }
            _ => None,
        }
    }

    /// The parameters that the user bounds by one of the runtime's traits.
    fn vouched_for(&self) -> Vec<&'a Ident> {
        let vouches = |bound: &TypeParamBound| match bound {
            TypeParamBound::Trait(bound) => bound.path.segments.last().is_some_and(|last| {
                ["Field", "Element", "Leaf", "ExtensionType"]
                    .iter()
                    .any(|name| last.ident == name)
            }),
            _ => false,
        };
        let generics = &self.model.generics;
        let inline = generics
            .type_params()
            .filter(|param| param.bounds.iter().any(vouches));
        let clauses = generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let clauses = clauses.filter_map(|predicate| match predicate {
            WherePredicate::Type(on) if on.bounds.iter().any(vouches) => {
                self.as_parameter(&on.bounded_ty)
            }
            _ => None,
        });
        inline.map(|param| &param.ident).chain(clauses).collect()
    }

    fn is_generic(&self, ty: &Type) -> bool {
        !self.parameters.is_empty() && mentions(ty, &|ident| self.parameters.contains(&ident))
    }

    fn as_parameter(&self, ty: &Type) -> Option<&'a Ident> {
        let Type::Path(path) = ty else { return None };
        let ident = path.path.get_ident().filter(|_| path.qself.is_none())?;
        self.parameters
            .iter()
            .copied()
            .find(|&parameter| parameter == ident)
    }

    /// Whether the spelling leaves open which type this is: a parameter, a projection or a macro call.
    fn is_unknown(&self, ty: &Type) -> bool {
        match ty {
            Type::Path(path) => {
                let first = path.path.segments.first().map(|first| &first.ident);
                path.qself.is_some() || first.is_some_and(|first| self.parameters.contains(&first))
            }
            _ => matches!(ty, Type::Macro(_)),
        }
    }

    /// Whether a bound on `ty` would ask for the impl that it is on.
    fn is_recursive(&self, ty: &Type) -> bool {
        let Type::Path(path) = ty else { return false };
        let Some(last) = path.path.segments.last() else {
            return false;
        };
        // `other::Foo<T>` is another type, and `Other<Foo<T>>` holds this one.
        let is_local = path.path.segments.len() == 1
            || ["self", "crate"]
                .iter()
                .any(|root| path.path.segments[0].ident == root);
        (is_local && last.ident == self.model.ident)
            || mentions(&last.arguments, &|ident| *ident == self.model.ident)
    }
}
