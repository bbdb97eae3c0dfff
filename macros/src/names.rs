//! Names of generated items.

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;

use crate::tokens::generated_at;

/// The methods of a value or of its spec that a getter would clash with or hide.
pub const RESERVED: &[&str] = &[
    "new",
    "spec",
    "declared_spec",
    "into_fields",
    "clone",
    "is_compatible_with",
    "is_subtype_of",
    "accepts",
    "check",
    "most_specific_compatible_type",
    "most_specific_common_supertype",
    "merge",
    "batched",
    "unbatched",
    "leaf_specs",
    "tensor_specs",
    "value_type",
    "erase",
];

/// The name without `r#`.
pub fn text(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// Whether the identifier has this name, with or without `r#`.
pub fn is(ident: &Ident, name: &str) -> bool {
    text(ident) == name
}

/// The user's identifier as the name of a generated item, which lints pass over.
pub fn generated(written: &Ident) -> Ident {
    ident(&text(written), generated_at(written.span()))
}

/// An identifier for any name: a keyword is made raw, or gains a `_` where Rust has no raw form.
pub fn ident(name: &str, span: Span) -> Ident {
    match name {
        "self" | "Self" | "super" | "crate" | "_" => Ident::new(&format!("{name}_"), span),
        // Our spans are of edition 2024, where `gen` is reserved; syn lets it pass.
        _ if name == "gen" || syn::parse_str::<Ident>(name).is_err() => Ident::new_raw(name, span),
        _ => Ident::new(name, span),
    }
}

/// `RgbImage` and `RGBImage` both give `rgb_image`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        if letter.is_uppercase() && index > 0 && letters[index - 1] != '_' {
            let ends_acronym = letters
                .get(index + 1)
                .is_some_and(|next| next.is_lowercase());
            if !letters[index - 1].is_uppercase() || ends_acronym {
                snake.push('_');
            }
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snake_case_splits_words_and_acronyms() {
        let names = [
            "Dense",
            "RgbImage",
            "RGBImage",
            "F32",
            "Conv2D",
            "Two_Words",
            "Größe",
        ];
        let expected = [
            "dense",
            "rgb_image",
            "rgb_image",
            "f32",
            "conv2_d",
            "two_words",
            "größe",
        ];
        assert_eq!(names.map(snake_case), expected);
    }

    #[test]
    fn keywords_become_identifiers() {
        let spelled =
            ["type", "gen", "crate", "mask"].map(|name| ident(name, Span::call_site()).to_string());
        assert_eq!(spelled, ["r#type", "r#gen", "crate_", "mask"]);
    }
}
