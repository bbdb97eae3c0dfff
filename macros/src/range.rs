//! The grammar of ranges: of sizes in `shape` and `len`, and of elements in `values`.
//!
//! ```text
//! range = bound? (".." | "..=") bound?
//! ```

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::Lit;

use crate::errors::fail;
use crate::pattern::{self, Term};
use crate::tokens::{is_punct, ungroup};

pub struct Range<Bound> {
    pub start: Option<Bound>,
    pub end: Option<Bound>,
    pub is_inclusive: bool,
    pub tokens: TokenStream,
}

/// A bound of `values`.
pub enum ValueBound {
    /// A number as it is written, and roughly its value.
    Literal(syn::Expr, f64),
    Braced(TokenStream),
    Name(Ident),
}

impl ValueBound {
    /// Whether it is a dim, or has a call, which may look at a tensor.
    pub fn may_follow_tensors(&self) -> bool {
        match self {
            Self::Literal(..) => false,
            Self::Braced(code) => code.to_string().contains('('),
            Self::Name(_) => true,
        }
    }
}

impl<Bound> Range<Bound> {
    pub fn bounds(&self) -> impl Iterator<Item = &Bound> {
        self.start.iter().chain(&self.end)
    }

    fn parse(
        trees: &[TokenTree],
        bound: fn(&[TokenTree]) -> syn::Result<Bound>,
    ) -> Option<syn::Result<Self>> {
        let trees = ungroup(trees.to_vec());
        let dots = trees
            .windows(2)
            .position(|pair| is_punct(&pair[0], '.') && is_punct(&pair[1], '.'))?;
        Some(Self::parse_around(&trees, dots, bound))
    }

    fn parse_around(
        trees: &[TokenTree],
        dots: usize,
        bound: fn(&[TokenTree]) -> syn::Result<Bound>,
    ) -> syn::Result<Self> {
        let tokens = quote!(#(#trees)*);
        let (is_inclusive, end) = match &trees[dots + 2..] {
            [dot, ..] if is_punct(dot, '.') => {
                return fail(tokens, "write `..=` for a range that includes its end");
            }
            [equals] if is_punct(equals, '=') => {
                return fail(tokens, "`..=` needs an end; write `..` for none");
            }
            [equals, end @ ..] if is_punct(equals, '=') => (true, end),
            end => (false, end),
        };
        let parse = |side: &[TokenTree]| (!side.is_empty()).then(|| bound(side)).transpose();
        Ok(Self {
            start: parse(&trees[..dots])?,
            end: parse(end)?,
            is_inclusive,
            tokens,
        })
    }

    /// Fails if the range is empty. `value` gives the number that a bound is, if the macro can
    /// know it, and `least` stands for an open start.
    fn refuse_empty<N: PartialOrd>(
        self,
        least: Option<N>,
        value: fn(&Bound) -> Option<N>,
    ) -> syn::Result<Self> {
        let start = self.start.as_ref().map_or(least, value);
        match start.zip(self.end.as_ref().and_then(value)) {
            Some((start, end)) if start > end => fail(
                self.tokens,
                "this range is empty; put the smaller bound first",
            ),
            Some((start, end)) if start == end && !self.is_inclusive => fail(
                self.tokens,
                "this range is empty, as `..` leaves out its end; write `..=` to include it",
            ),
            _ => Ok(self),
        }
    }
}

/// `None` if there is no `..` in the tokens.
pub fn of_sizes(trees: &[TokenTree]) -> Option<syn::Result<Range<Term>>> {
    let parsed = Range::parse(trees, size_bound)?;
    Some(parsed.and_then(|range| range.refuse_empty(Some(0), Term::literal)))
}

fn size_bound(trees: &[TokenTree]) -> syn::Result<Term> {
    let bound = pattern::term(trees)?;
    match bound.names().first() {
        Some(name) => fail(
            name,
            format!(
                "a bound is a number or an expression in braces, as in `1..={{self.{name}}}`; \
                 for a run of axes, write `{name} @ ..`"
            ),
        ),
        None => Ok(bound),
    }
}

pub fn of_values(trees: &[TokenTree]) -> syn::Result<Range<ValueBound>> {
    let Some(range) = Range::parse(trees, value_bound) else {
        return fail(
            quote!(#(#trees)*),
            "expected a range, as in `values = 0..vocabulary` or `values = 0..=1`",
        );
    };
    let literal = |bound: &ValueBound| match bound {
        ValueBound::Literal(_, value) => Some(*value),
        _ => None,
    };
    range?.refuse_empty(None, literal)
}

fn value_bound(trees: &[TokenTree]) -> syn::Result<ValueBound> {
    let trees = ungroup(trees.to_vec());
    let tokens = quote!(#(#trees)*);
    let number = match trees.as_slice() {
        [TokenTree::Ident(name)] => return pattern::name(name).map(ValueBound::Name),
        [TokenTree::Group(group)]
            if group.delimiter() == Delimiter::Brace && !group.stream().is_empty() =>
        {
            return pattern::expression(group).map(ValueBound::Braced);
        }
        [minus, magnitude] if is_punct(minus, '-') => literal_value(magnitude).map(|value| -value),
        [number] => literal_value(number),
        _ => None,
    };
    match number {
        Some(value) => Ok(ValueBound::Literal(syn::parse2(tokens)?, value)),
        None => fail(
            tokens,
            "a bound is a number, a dim name or an expression in braces, as in `{self.size - 1}`",
        ),
    }
}

fn literal_value(tree: &TokenTree) -> Option<f64> {
    let [TokenTree::Literal(literal)] = &*ungroup(vec![tree.clone()]) else {
        return None;
    };
    match Lit::new(literal.clone()) {
        Lit::Int(number) => number.base10_parse().ok(),
        Lit::Float(number) => number.base10_parse().ok(),
        _ => None,
    }
}
