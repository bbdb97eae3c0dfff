//! Searching and rewriting tokens, which also reaches into macro calls that syn leaves unparsed.

use proc_macro2::{Delimiter, Group, Ident, Literal, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type, parse_quote};

/// A span that points at the user's code and counts as generated, so that lints pass over it.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The spans of the first and the last token. Stable Rust cannot join them into one.
pub fn ends(tokens: impl ToTokens) -> (Span, Span) {
    let mut spans = tokens
        .into_token_stream()
        .into_iter()
        .map(|tree| tree.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}

/// `<ty as bound>::item`, with the span of the type.
///
/// Where the type lacks the trait, each such path then gives the same error, and the
/// compiler prints that error once.
pub fn trait_item(ty: &Type, bound: &TokenStream, item: &str) -> TokenStream {
    let (first, last) = ends(ty);
    let open = quote_spanned!(first=> <);
    let item = Ident::new(item, last);
    quote!(#open #ty as #bound>::#item)
}

/// Looks through the invisible groups that `macro_rules!` puts around a fragment.
pub fn ungroup(trees: Vec<TokenTree>) -> Vec<TokenTree> {
    match trees.as_slice() {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::None => {
            ungroup(group.stream().into_iter().collect())
        }
        _ => trees,
    }
}

/// Puts parentheses around the expression fragments of a `macro_rules!`.
///
/// The compiler ignores invisible groups in our output, so `$size * 2` would become `1 + 2 * 2`
/// (<https://github.com/rust-lang/rust/issues/67062>).
pub struct KeepPrecedence;

impl VisitMut for KeepPrecedence {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Group(group) = expression
            && !matches!(*group.expr, Expr::Lit(_) | Expr::Path(_) | Expr::Block(_))
        {
            let inner = &group.expr;
            *expression = parse_quote!((#inner));
        }
    }
}

pub fn is_punct(tree: &TokenTree, character: char) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// Whether any identifier, at any depth, passes the test.
pub fn mentions(tokens: impl ToTokens, test: &impl Fn(&Ident) -> bool) -> bool {
    tokens
        .into_token_stream()
        .into_iter()
        .any(|tree| match tree {
            TokenTree::Ident(ident) => test(&ident),
            TokenTree::Group(group) => mentions(group.stream(), test),
            _ => false,
        })
}

/// Replaces each identifier for which `replace` gives tokens. Its second argument says
/// whether `::` follows the identifier.
pub fn replace_idents(
    tokens: TokenStream,
    replace: &mut impl FnMut(&Ident, bool) -> Option<TokenStream>,
) -> TokenStream {
    let mut output = TokenStream::new();
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let starts_path = matches!(
            trees.peek(),
            Some(TokenTree::Punct(next)) if next.as_char() == ':' && next.spacing() == Spacing::Joint
        );
        let replacement = match &tree {
            TokenTree::Ident(ident) => replace(ident, starts_path),
            TokenTree::Group(group) => {
                Some(regroup(group, replace_idents(group.stream(), replace)).into_token_stream())
            }
            _ => None,
        };
        output.extend(replacement.unwrap_or_else(|| tree.into()));
    }
    output
}

/// The same tokens, with errors about them shown at `span`. Names resolve as before.
pub fn relocate(tokens: impl ToTokens, span: Span) -> TokenStream {
    let moved = |tree| {
        let mut tree = match tree {
            TokenTree::Group(group) => regroup(&group, relocate(group.stream(), span)).into(),
            other => other,
        };
        tree.set_span(tree.span().located_at(span));
        tree
    };
    tokens.into_token_stream().into_iter().map(moved).collect()
}

fn regroup(original: &Group, content: TokenStream) -> Group {
    let mut group = Group::new(original.delimiter(), content);
    group.set_span(original.span());
    group
}

pub fn option(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

pub fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}
