//! What attributes require of a field's type. Only the compiler can judge that, so each
//! requirement is a marker trait of the runtime.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use crate::attr::FieldAttrs;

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
}

/// `has_entries` says that `len` is the declared rows.
pub fn requirements(attrs: &FieldAttrs, has_entries: bool) -> Vec<Requirement> {
    let mut all = Vec::new();
    let mut require = |marker, span, kind| all.push(Requirement { marker, span, kind });
    let shape_key = attrs.shape.as_ref().map(|shape| shape.key);
    let pad_key = attrs.pad.as_ref().map(|(key, _)| *key);
    if let Some(span) = shape_key.or(pad_key) {
        require(quote!(__p::HoldsTensors), span, Needs::Structure);
    }
    if let Some(dtype) = &attrs.dtype {
        let element = dtype.element();
        require(
            quote!(__p::HoldsDType<#element>),
            dtype.span,
            Needs::Elements,
        );
    }
    if let Some((span, _)) = attrs.len {
        let marker = if has_entries {
            quote!(__p::HasEntries)
        } else {
            quote!(__p::HasLength)
        };
        require(marker, span, Needs::Structure);
    }
    if let Some((span, _)) = attrs.values {
        require(quote!(__p::HoldsNumbers), span, Needs::Elements);
    }
    all
}
