//! The grammar of `shape = [..]`, `len = ..`, `dims(..)` and `shape![..]`.
//!
//! ```text
//! axis    = "_" | ".." | name "@" ".." | (name "@")? range | string | sum
//! sum     = product (("+" | "-") product)*
//! product = atom (("*" | "/") atom)*
//! atom    = integer | name | "{" expression "}" | "(" sum ")"
//! ```

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, Ident, Punct, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Lit, LitStr};

use crate::errors::{Errors, fail};
use crate::names;
use crate::range::{self, Range};
use crate::tokens::{KeepPrecedence, generated_at, is_punct, replace_idents, ungroup};

const MAX_RANK: usize = 64;

pub struct Axis {
    pub kind: AxisKind,
    pub tokens: TokenStream,
}

pub enum AxisKind {
    Any,
    Rest(Option<Ident>),
    Label(LitStr),
    Term(Term),
    Range(Option<Ident>, Range<Term>),
}

pub enum Term {
    Literal(usize),
    Name(Ident),
    /// A braced expression.
    Value(TokenStream),
    /// A braced expression that reads `self`, and its text.
    Own(TokenStream, String),
    Binary(char, Box<[Term; 2]>),
}

/// `inner = outer` in `dims(..)`.
pub struct Tie {
    pub inner: Ident,
    pub outer: Term,
}

impl AxisKind {
    /// The size or the bounds.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Term(term) => vec![term],
            Self::Range(_, range) => range.bounds().collect(),
            _ => Vec::new(),
        }
    }

    pub fn terms_mut(&mut self) -> Vec<&mut Term> {
        match self {
            Self::Term(term) => vec![term],
            Self::Range(_, range) => range.start.iter_mut().chain(&mut range.end).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name().is_some_and(|own| names::is(own, name))
    }

    /// The name that stands alone on the axis, or names the `..`.
    pub fn name(&self) -> Option<&Ident> {
        match self {
            Self::Rest(name) | Self::Range(name, _) => name.as_ref(),
            Self::Term(Term::Name(name)) => Some(name),
            _ => None,
        }
    }
}

impl Term {
    /// The dim names in it, each as often as it is written.
    pub fn names(&self) -> Vec<&Ident> {
        let mut names = Vec::new();
        self.visit_atoms(&mut |atom| {
            if let Self::Name(name) = atom {
                names.push(name);
            }
        });
        names
    }

    pub fn literal(&self) -> Option<usize> {
        if let Self::Literal(size) = self {
            Some(*size)
        } else {
            None
        }
    }

    /// Makes each braced expression one that is worked out at run time, as it may name an argument.
    pub fn defer_braces(&mut self) {
        match self {
            Self::Value(expression) => {
                *self = Self::Own(expression.clone(), source_text(expression))
            }
            Self::Binary(_, operands) => operands.iter_mut().for_each(Self::defer_braces),
            _ => {}
        }
    }

    /// Visits the parts that are not arithmetic, from left to right.
    pub fn visit_atoms<'a>(&'a self, each: &mut impl FnMut(&'a Self)) {
        match self {
            Self::Binary(_, operands) => operands
                .iter()
                .for_each(|operand| operand.visit_atoms(each)),
            atom => each(atom),
        }
    }
}

/// Parses a list of axes, and leaves out those with a mistake.
pub fn axes(tokens: TokenStream, errors: &mut Errors) -> Vec<Axis> {
    let mut axes = Vec::new();
    let mut has_rest = false;
    for item in items(tokens, errors) {
        let Some(kind) = errors.keep(axis(&item)) else {
            continue;
        };
        let tokens = quote!(#(#item)*);
        let is_rest = matches!(kind, AxisKind::Rest(_));
        if is_rest && has_rest {
            errors.at(
                tokens,
                "a shape can have only one `..`; write `_` for a single axis of any size",
            );
        } else {
            has_rest |= is_rest;
            axes.push(Axis { kind, tokens });
        }
    }
    if let Some(extra) = axes
        .iter()
        .filter(|axis| !matches!(axis.kind, AxisKind::Rest(_)))
        .nth(MAX_RANK)
    {
        errors.at(
            &extra.tokens,
            format!("a shape has at most {MAX_RANK} axes"),
        );
    }
    axes
}

/// Parses the inside of `dims(..)`, and leaves out the ties with a mistake. Beside the ties, it gives the
/// names that `name = _` keeps apart.
pub fn ties(tokens: TokenStream, errors: &mut Errors) -> (Vec<Tie>, Vec<Ident>) {
    let mut ties = Vec::new();
    let mut apart = Vec::new();
    let mut seen = HashSet::new();
    for item in items(tokens, errors) {
        let Some((inner, outer)) = errors.keep(tie(&item)) else {
            continue;
        };
        let name = names::text(&inner);
        if !seen.insert(name.clone()) {
            errors.at(&inner, format!("`{name}` is tied twice; remove one"));
        } else if let Some(outer) = outer {
            ties.push(Tie { inner, outer });
        } else {
            apart.push(inner);
        }
    }
    (ties, apart)
}

/// Parses the value of `len`, which is not empty.
pub fn length(trees: Vec<TokenTree>) -> syn::Result<Axis> {
    let trees = ungroup(trees);
    let tokens = quote!(#(#trees)*);
    let is_bracketed =
        matches!(&trees[0], TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket);
    if !is_bracketed && let kind @ (AxisKind::Term(_) | AxisKind::Range(..)) = axis(&trees)? {
        return Ok(Axis { kind, tokens });
    }
    fail(
        tokens,
        "a length is one size, as in `len = batch`, `len = 3` or `len = {self.layers}`",
    )
}

/// Splits at commas. No item is empty.
pub fn items(tokens: TokenStream, errors: &mut Errors) -> Vec<Vec<TokenTree>> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    for tree in tokens {
        if !is_punct(&tree, ',') {
            item.push(tree);
        } else if item.is_empty() {
            errors.at(tree, "nothing comes before this comma; remove it");
        } else {
            items.push(ungroup(std::mem::take(&mut item)));
        }
    }
    items.push(ungroup(item));
    items.retain(|item| !item.is_empty());
    items
}

fn axis(item: &[TokenTree]) -> syn::Result<AxisKind> {
    let is_rest =
        |trees: &[TokenTree]| matches!(trees, [a, b] if is_punct(a, '.') && is_punct(b, '.'));
    match item {
        [TokenTree::Ident(any)] if any == "_" => Ok(AxisKind::Any),
        [TokenTree::Ident(none)] if none == "None" => {
            fail(none, "write `_` for an axis of any size")
        }
        [.., dot] if is_punct(dot, '.') && is_rest(&item[..item.len() - 1]) => fail(
            quote!(#(#item)*),
            "write `..`, with two dots, for any number of axes",
        ),
        [dots @ .., TokenTree::Ident(named)]
            if dots.len() == 3 && dots.iter().all(|dot| is_punct(dot, '.')) =>
        {
            fail(
                quote!(#(#item)*),
                format!("write `{named} @ ..` to name any number of axes"),
            )
        }
        _ if is_rest(item) => Ok(AxisKind::Rest(None)),
        [TokenTree::Ident(named), at, rest @ ..] if is_punct(at, '@') => {
            match range::of_sizes(rest) {
                _ if is_rest(&ungroup(rest.to_vec())) => Ok(AxisKind::Rest(Some(name(named)?))),
                Some(range) => Ok(AxisKind::Range(Some(name(named)?), range?)),
                None => fail(
                    quote!(#(#item)*),
                    format!(
                        "`@` names a run of axes or a range; write `{named} @ ..` or `{named} @ 1..=512`"
                    ),
                ),
            }
        }
        [TokenTree::Ident(named), rest @ ..] if starts_a_limit(rest) => fail(
            quote!(#(#item)*),
            format!("to limit a size, give its name a range, as in `{named} @ 1..=512`"),
        ),
        [TokenTree::Literal(literal)] => match Lit::new(literal.clone()) {
            Lit::Str(label) => Ok(AxisKind::Label(label)),
            _ => term(item).map(AxisKind::Term),
        },
        _ => match range::of_sizes(item) {
            Some(range) => Ok(AxisKind::Range(None, range?)),
            None => term(item).map(AxisKind::Term),
        },
    }
}

/// Whether the tokens after a name go on as in `seq <= 512` or `seq: 1..512`. `::` starts a path instead.
fn starts_a_limit(rest: &[TokenTree]) -> bool {
    let [first, second, ..] = rest else {
        return false;
    };
    is_punct(first, '<') || is_punct(first, '>') || (is_punct(first, ':') && !is_punct(second, ':'))
}

fn tie(item: &[TokenTree]) -> syn::Result<(Ident, Option<Term>)> {
    match item {
        [TokenTree::Ident(both)] => Ok((name(both)?, Some(Term::Name(both.clone())))),
        [TokenTree::Ident(inner), equals, outer @ ..]
            if is_punct(equals, '=') && !outer.is_empty() =>
        {
            match ungroup(outer.to_vec()).as_slice() {
                [TokenTree::Ident(any)] if any == "_" => Ok((inner.clone(), None)),
                _ if range::of_sizes(outer).is_some() => fail(
                    quote!(#(#outer)*),
                    "a tie gives one size; write the range in a `shape` that has the name",
                ),
                _ => Ok((inner.clone(), Some(term(outer)?))),
            }
        }
        _ => fail(
            quote!(#(#item)*),
            "expected a tie, as in `dims(input = hidden)` or `dims(batch)`",
        ),
    }
}

pub fn name(ident: &Ident) -> syn::Result<Ident> {
    if ident == "_" {
        fail(
            ident,
            "`_` stands only for a whole axis; write a size or a name",
        )
    } else if names::text(ident).starts_with(char::is_uppercase) {
        fail(
            ident,
            format!("dim names are lower-case; for the value of a constant, write `{{{ident}}}`"),
        )
    } else {
        Ok(ident.clone())
    }
}

/// Parses all of `trees`, which is not empty.
pub fn term(trees: &[TokenTree]) -> syn::Result<Term> {
    let mut rest = trees;
    let term = binary(&mut rest, &[['+', '-'], ['*', '/']])?;
    match rest.first() {
        None => Ok(term),
        Some(next)
            if is_punct(next, '.')
                || is_punct(next, ':')
                || matches!(next, TokenTree::Group(_)) =>
        {
            fail(
                quote!(#(#trees)*),
                "a Rust expression goes in braces, as in `{self.heads}` or `{config::WIDTH}`",
            )
        }
        Some(next) => fail(next, "expected `,` or one of `+`, `-`, `*` and `/`"),
    }
}

/// Parses a left-associative chain. `levels` holds the operators, from the loosest.
fn binary(rest: &mut &[TokenTree], levels: &[[char; 2]]) -> syn::Result<Term> {
    let Some((operators, tighter)) = levels.split_first() else {
        return atom(rest);
    };
    let mut left = binary(rest, tighter)?;
    while let [TokenTree::Punct(operator), after @ ..] = *rest
        && operators.contains(&operator.as_char())
    {
        *rest = after;
        let right = operand(operator, rest, tighter)?;
        left = Term::Binary(operator.as_char(), Box::new([left, right]));
    }
    Ok(left)
}

fn operand(operator: &Punct, rest: &mut &[TokenTree], levels: &[[char; 2]]) -> syn::Result<Term> {
    let Some(first) = rest.first() else {
        return fail(
            operator,
            format!("expected a size or a name after `{operator}`"),
        );
    };
    match binary(rest, levels)? {
        Term::Literal(0) if operator.as_char() == '/' => fail(first, "this divides by zero"),
        term => Ok(term),
    }
}

fn atom(rest: &mut &[TokenTree]) -> syn::Result<Term> {
    const EXPECTED: &str = "expected a size, such as `3`, `seq` or `{WIDTH}`";
    let Some(tree) = rest.split_off_first() else {
        return fail(TokenStream::new(), EXPECTED);
    };
    match tree {
        TokenTree::Ident(ident) if rest.first().is_some_and(|next| is_punct(next, ':')) => {
            // This starts a path, such as `Config::WIDTH`. `term` then says to put it in braces,
            // which helps more than `name`'s error about upper case.
            Ok(Term::Name(ident.clone()))
        }
        TokenTree::Ident(ident) => name(ident).map(Term::Name),
        TokenTree::Literal(literal) => match Lit::new(literal.clone()) {
            Lit::Int(size) => match size.base10_parse() {
                Ok(size) => Ok(Term::Literal(size)),
                Err(_) => fail(
                    literal,
                    "a size must fit in `usize`; write `_` for any size",
                ),
            },
            _ => fail(literal, EXPECTED),
        },
        TokenTree::Group(group) if !group.stream().is_empty() => match group.delimiter() {
            Delimiter::Brace => braced(group),
            Delimiter::Parenthesis | Delimiter::None => term(&Vec::from_iter(group.stream())),
            Delimiter::Bracket => fail(group, EXPECTED),
        },
        _ if is_punct(tree, '-') => {
            let number = rest.first();
            fail(
                quote!(#tree #number),
                "a size cannot be negative; write `_` for any size",
            )
        }
        _ if is_punct(tree, '?') => fail(tree, "write `_` for an axis of any size"),
        _ => fail(tree, EXPECTED),
    }
}

/// The expression in a pair of braces.
pub fn expression(group: &Group) -> syn::Result<TokenStream> {
    let mut parsed: syn::Expr =
        syn::parse2(group.stream()).or_else(|_| syn::parse2(group.to_token_stream()))?;
    KeepPrecedence.visit_expr_mut(&mut parsed);
    Ok(parsed.into_token_stream())
}

fn braced(group: &Group) -> syn::Result<Term> {
    let expression = expression(group)?;
    if !reads_self(&expression) {
        return Ok(Term::Value(expression));
    }
    let text = source_text(&expression);
    Ok(Term::Own(expression, text))
}

/// Whether `self` appears as a value, and not as the start of a path.
fn reads_self(expression: &TokenStream) -> bool {
    let mut found = false;
    replace_idents(expression.clone(), &mut |ident, starts_path| {
        found |= ident == "self" && !starts_path;
        None
    });
    found
}

/// The tokens as they would be written. Stored specs hold this text.
pub fn source_text(tokens: &TokenStream) -> String {
    let words: Vec<String> = tokens
        .to_string()
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    words
        .join(" ")
        .replace(" .", ".")
        .replace(". ", ".")
        .replace(".r#", ".")
}

/// Makes `self` name the receiver of a generated method, even if it was written in another macro.
pub fn with_our_self(expression: &TokenStream) -> TokenStream {
    replace_idents(expression.clone(), &mut |ident, starts_path| {
        (ident == "self" && !starts_path)
            .then(|| Ident::new("self", generated_at(ident.span())).to_token_stream())
    })
}
