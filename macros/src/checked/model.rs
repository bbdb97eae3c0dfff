//! What `checked` knows of a function, and the mistakes in it.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, FnArg, ItemFn, Pat, ReturnType, Type, parse_quote};

use crate::attr::{FieldAttrs, Place};
use crate::dims::{self, Role};
use crate::errors::Errors;
use crate::names;
use crate::pattern::{AxisKind, Term, items};
use crate::spelling::{last_segment, type_arguments};
use crate::tokens::{is_punct, mentions};

pub struct Model {
    /// Those with attributes.
    pub arguments: Vec<Argument>,
    /// One for the result, or one for each part of a tuple.
    pub results: Vec<Part>,
    pub is_tuple: bool,
    /// The path of the runtime's hidden module.
    pub private: TokenStream,
    /// Whether the function has a way to return an error.
    pub can_fail: bool,
}

pub struct Argument {
    pub ident: Ident,
    pub name: String,
    /// `None` for `self`.
    pub ty: Option<Type>,
    pub attrs: FieldAttrs,
}

pub struct Part {
    pub name: String,
    /// `None` for `()`, a part that is not checked.
    pub attrs: Option<FieldAttrs>,
}

impl Model {
    /// Takes our attributes off the function, as the compiler does not know them.
    pub fn take_from(function: &mut ItemFn, options: TokenStream, errors: &mut Errors) -> Self {
        let krate = crate_path(&options);
        let arguments = function
            .sig
            .inputs
            .iter_mut()
            .filter_map(|input| Argument::take_from(input, errors))
            .collect();
        let (results, is_tuple) = results(options, errors);
        let is_complete = errors.is_empty();
        let can_fail = check_form(function, errors);
        let mut model = Self {
            arguments,
            results,
            is_tuple,
            private: quote!(#krate::__private),
            can_fail,
        };
        model.check_names(function, is_complete, errors);
        model.check_parts(function, errors);
        if errors.is_empty() && model.all_attrs().is_empty() {
            let message = "this function has nothing to check; give an argument `#[extype(shape = [..])]`, \
                           or the result `checked(shape = [..])`";
            errors.at(&function.sig.ident, message);
        }
        model
    }

    pub fn argument_attrs(&self) -> Vec<&FieldAttrs> {
        self.arguments
            .iter()
            .map(|argument| &argument.attrs)
            .collect()
    }

    pub fn result_attrs(&self) -> Vec<&FieldAttrs> {
        self.results
            .iter()
            .filter_map(|part| part.attrs.as_ref())
            .collect()
    }

    pub fn all_attrs(&self) -> Vec<&FieldAttrs> {
        [self.argument_attrs(), self.result_attrs()].concat()
    }

    fn check_names(&self, function: &ItemFn, is_complete: bool, errors: &mut Errors) {
        dims::check_groups(&self.all_attrs(), errors);
        let mut known = HashSet::new();
        for (ident, _) in dims::uses(&self.all_attrs()) {
            let name = names::text(ident);
            if is_argument(function, &name) && known.insert(name.clone()) {
                let message = format!(
                    "`{name}` is an argument too; for its value write `{{{ident}}}`, or else rename the dim"
                );
                errors.at(ident, message);
            }
        }
        if is_complete {
            // The arguments are checked first, so the result cannot give their names a size.
            dims::check_sized(&self.argument_attrs(), &mut known, |_| None, errors);
            dims::check_sized(&self.result_attrs(), &mut known, |_| None, errors);
        }
        if errors.is_empty() {
            self.check_result_names(errors);
        }
    }

    /// Reports each name of the result that checks nothing, as a misspelled one does.
    fn check_result_names(&self, errors: &mut Errors) {
        let all = dims::uses(&self.all_attrs());
        let sizes = || self.result_attrs().into_iter().flat_map(FieldAttrs::sizes);
        for (ident, role) in dims::uses(&self.result_attrs()) {
            let name = names::text(ident);
            let has_range =
                sizes().any(|size| matches!(size, AxisKind::Range(..)) && size.is_named(&name));
            if has_range
                || all
                    .iter()
                    .filter(|(other, _)| names::is(other, &name))
                    .count()
                    > 1
            {
                continue;
            }
            let any = match role {
                Role::Group => "write `..` alone",
                _ if self.result_attrs().iter().any(|attrs| attrs.has_len(&name)) => {
                    "remove the `len`"
                }
                _ => "write `_` for that size",
            };
            let message = format!(
                "`{name}` is written only here, so it checks nothing; if it is misspelled, correct it, and if any \
                 size will do, {any}"
            );
            errors.at(ident, message);
        }
    }

    /// Holds the groups to a tuple that is spelled out in the result's type.
    fn check_parts(&mut self, function: &ItemFn, errors: &mut Errors) {
        let value = spelled_result(function);
        let Some(Type::Tuple(tuple)) = value.filter(|_| !self.results.is_empty()) else {
            return;
        };
        if !self.is_tuple || tuple.elems.len() != self.results.len() {
            let message = format!(
                "this tuple needs one group of attributes for each of its {} parts, as in \
                 `checked((shape = [n]), ())`, where `()` checks nothing",
                tuple.elems.len()
            );
            errors.at(tuple, message);
            self.results.clear();
        }
    }
}

impl Argument {
    fn take_from(input: &mut FnArg, errors: &mut Errors) -> Option<Self> {
        let own: Vec<Attribute> = attributes_of(input)
            .extract_if(.., |attr| attr.path().is_ident("extype"))
            .collect();
        if own.is_empty() {
            return None;
        }
        let attrs = parse(&own, errors);
        let (ident, ty) = match input {
            FnArg::Receiver(receiver) => (Ident::new("self", receiver.self_token.span), None),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(binding) => (binding.ident.clone(), Some(Type::clone(&typed.ty))),
                other => {
                    errors.at(
                        other,
                        "a checked argument needs a name; take it apart in the body",
                    );
                    return None;
                }
            },
        };
        if let Some(ty) = ty
            .as_ref()
            .filter(|ty| !attrs.ties.is_empty() && mentions(ty, &|word| word == "impl"))
        {
            errors.at(
                ty,
                "`dims` needs a type that can be named; give the function a type parameter",
            );
        }
        Some(Self {
            name: names::text(&ident),
            ident,
            ty,
            attrs,
        })
    }
}

/// `T`, if the function returns a `Result<T, ..>` under that name.
pub fn spelled_result(function: &ItemFn) -> Option<&Type> {
    let ReturnType::Type(_, returned) = &function.sig.output else {
        return None;
    };
    type_arguments(last_segment(returned).filter(|last| last.ident == "Result")?)
        .first()
        .copied()
}

pub fn is_argument(function: &ItemFn, name: &str) -> bool {
    let has_name = |ident: &Ident| names::is(ident, name);
    let mut inputs = function.sig.inputs.iter();
    inputs.any(|input| matches!(input, FnArg::Typed(typed) if mentions(&typed.pat, &has_name)))
}

pub fn attributes_of(input: &mut FnArg) -> &mut Vec<Attribute> {
    match input {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    }
}

fn parse(attrs: &[Attribute], errors: &mut Errors) -> FieldAttrs {
    let mut parsed = FieldAttrs::parse(attrs, Place::Argument, errors);
    parsed.terms_mut().for_each(Term::defer_braces);
    parsed
}

fn as_crate_path(item: &[TokenTree]) -> Option<&[TokenTree]> {
    match item {
        [TokenTree::Ident(key), equals, path @ ..]
            if key == "crate" && is_punct(equals, '=') && !path.is_empty() =>
        {
            Some(path)
        }
        _ => None,
    }
}

/// The value of `crate = path`, or our usual name.
pub fn crate_path(options: &TokenStream) -> TokenStream {
    let items = items(options.clone(), &mut Errors::default());
    match items.iter().find_map(|item| as_crate_path(item)) {
        Some(path) => quote!(#(#path)*),
        None => quote!(::extype),
    }
}

/// The parts of the result, and whether they are those of a tuple.
fn results(options: TokenStream, errors: &mut Errors) -> (Vec<Part>, bool) {
    let mut groups = Vec::new();
    let mut loose = Vec::new();
    for item in items(options, errors) {
        match item.as_slice() {
            _ if as_crate_path(&item).is_some() => {}
            [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => {
                groups.push(group.stream())
            }
            _ => loose.push(TokenStream::from_iter(item)),
        }
    }
    let mut attrs_of = |tokens: TokenStream| {
        (!tokens.is_empty()).then(|| parse(&[parse_quote!(#[extype(#tokens)])], errors))
    };
    if groups.is_empty() {
        let whole = attrs_of(quote!(#(#loose),*)).map(|attrs| Part {
            name: "result".into(),
            attrs: Some(attrs),
        });
        return (Vec::from_iter(whole), false);
    }
    let mut parts = Vec::new();
    for (index, tokens) in groups.into_iter().enumerate() {
        parts.push(Part {
            name: format!("result.{index}"),
            attrs: attrs_of(tokens),
        });
    }
    if let Some(tokens) = loose.first() {
        errors.at(
            tokens,
            "the other attributes are for the parts of a tuple; move this one into the group of its part",
        );
    }
    (parts, true)
}

/// Reports a function that cannot return an error, and says whether this one can.
fn check_form(function: &ItemFn, errors: &mut Errors) -> bool {
    let signature = &function.sig;
    if let Some(keyword) = &signature.constness {
        errors.at(keyword, "the checks run at run time; remove `const`");
    } else if matches!(signature.output, ReturnType::Default) {
        let message = "a checked function returns a failed check as an error; \
                       add `-> extype::Result<()>`";
        errors.at(&signature.ident, message);
    } else {
        return true;
    }
    false
}
