//! The value of `dtype = ..`. The spellings are those that the runtime's `DType` parses.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::errors::fail;

/// Each variant of `DType`, which in lower case is its short name, and its name in NumPy's style.
const DTYPES: &[(&str, &str)] = &[
    ("Bool", "bool"),
    ("I8", "int8"),
    ("I16", "int16"),
    ("I32", "int32"),
    ("I64", "int64"),
    ("U8", "uint8"),
    ("U16", "uint16"),
    ("U32", "uint32"),
    ("U64", "uint64"),
    ("F16", "float16"),
    ("BF16", "bfloat16"),
    ("F32", "float32"),
    ("F64", "float64"),
    ("C64", "complex64"),
    ("C128", "complex128"),
    ("F8E4M3", "float8_e4m3fn"),
    ("F8E5M2", "float8_e5m2"),
    ("String", "string"),
];

/// The classes, as the runtime's `DTypeRule` names them.
const CLASSES: [&str; 2] = ["Float", "Int"];

pub struct DType {
    variant: &'static str,
    pub span: Span,
}

impl DType {
    pub fn from_ident(ident: &Ident) -> syn::Result<Self> {
        let text = ident.to_string();
        let short = text.to_ascii_lowercase().replacen("f8_", "f8", 1);
        if let Some(variant) = CLASSES
            .into_iter()
            .find(|class| class.to_lowercase() == text)
        {
            return Ok(Self {
                variant,
                span: ident.span(),
            });
        }
        for (variant, long) in DTYPES {
            if short.eq_ignore_ascii_case(variant) || text.eq_ignore_ascii_case(long) {
                return Ok(Self {
                    variant,
                    span: ident.span(),
                });
            }
        }
        let known: Vec<String> = DTYPES
            .iter()
            .map(|(variant, _)| variant.to_lowercase())
            .collect();
        fail(
            ident,
            format!(
                "unknown dtype `{text}`; write `float`, `int` or one of {}",
                known.join(", ")
            ),
        )
    }

    /// The `DTypeRule` value.
    pub fn value(&self) -> TokenStream {
        let variant = Ident::new(self.variant, Span::call_site());
        if CLASSES.contains(&self.variant) {
            return quote!(__p::DTypeRule::#variant);
        }
        quote!(__p::DTypeRule::Exactly(__p::DType::#variant))
    }

    /// The Rust type of the elements.
    pub fn element(&self) -> TokenStream {
        let lower = Ident::new(&self.variant.to_lowercase(), Span::call_site());
        match self.variant {
            "Float" | "Int" => quote!(__p::classes::#lower),
            "F16" | "BF16" => quote!(__p::#lower),
            "C64" => quote!(__p::Complex<::core::primitive::f32>),
            "C128" => quote!(__p::Complex<::core::primitive::f64>),
            "F8E4M3" => quote!(__p::F8E4M3),
            "F8E5M2" => quote!(__p::F8E5M2),
            "String" => quote!(__p::OwnedString),
            _ => quote!(::core::primitive::#lower),
        }
    }
}
