//! A field's attributes as text, for the docs of its getter and of the constructor.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::attr::FieldAttrs;

/// Such as "`shape = [batch, seq @ 1..=512]`, `shared`". It is `None` if nothing limits the field.
pub fn limits(attrs: &FieldAttrs) -> Option<String> {
    let limits = attrs
        .limits
        .iter()
        .map(|tokens| format!("`{}`", spaced(tokens)));
    (!attrs.limits.is_empty()).then(|| limits.collect::<Vec<_>>().join(", "))
}

/// The tokens with the spaces that a person would write, which `to_string` does not promise.
fn spaced(tokens: &TokenStream) -> String {
    let mut text = String::new();
    let mut follows_operand = false;
    for tree in tokens.clone() {
        let punct = if let TokenTree::Punct(punct) = &tree {
            Some(punct)
        } else {
            None
        };
        match (&tree, punct.map(proc_macro2::Punct::as_char)) {
            (TokenTree::Group(group), _) => {
                let [open, close] = match group.delimiter() {
                    Delimiter::Parenthesis => ["(", ")"],
                    Delimiter::Bracket => ["[", "]"],
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::None => ["", ""],
                };
                text += &format!("{open}{}{close}", spaced(&group.stream()));
            }
            (_, Some(',')) => text += ", ",
            (_, Some(sign @ ('@' | '=' | '+' | '-' | '*' | '/'))) if follows_operand => {
                text += &format!(" {sign} ");
            }
            (_, None) if follows_operand => text += &format!(" {tree}"),
            _ => text += &tree.to_string(),
        }
        follows_operand = punct.is_none();
    }
    text
}
