//! Which dim names become local variables of the body.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Block, ItemFn, Lit, PatIdent, Stmt, Type};

use super::model::{Argument, Model, is_argument};
use crate::dims::{self, Role};
use crate::errors::Errors;
use crate::names;
use crate::spelling::{last_segment, type_arguments};
use crate::tokens::is_punct;

/// The variables to declare: one for each dim name that the body uses.
///
/// Each is listed twice, with the span of its attribute and with that of its first use. If
/// one of those came from a `macro_rules!`, hygiene makes them two variables.
pub fn locals(model: &Model, function: &ItemFn, errors: &mut Errors) -> Vec<Ident> {
    let uses = dims::uses(&model.all_attrs());
    let groups = dims::names_with(&uses, |role| role == Role::Group);
    let sized = always_sized(model);
    let mut seen = HashSet::new();
    let mut locals = Vec::new();
    for (ident, _) in uses {
        let name = names::text(ident);
        if !seen.insert(name.clone()) || is_argument(function, &name) {
            continue;
        }
        let Some(mention) = first_use(&function.block, &name) else {
            continue;
        };
        let obstacle = match (groups.contains(&name), sized.contains(&name)) {
            (false, true) => None,
            (true, _) => Some("it is a run of axes"),
            (false, false) => Some("no argument that is always present gives it a size"),
        };
        if let Some(obstacle) = obstacle {
            let mut declares = Declares {
                name: &name,
                found: false,
            };
            declares.visit_block(&function.block);
            if declares.found || matches!(mention, TokenTree::Literal(_)) {
                continue;
            }
            errors.at(
                &mention,
                format!(
                    "`{name}` is no variable here, as {obstacle}; read it from a tensor's `dims()`"
                ),
            );
        }
        locals.extend([ident.span(), mention.span()].map(|span| names::ident(&name, span)));
    }
    locals
}

/// The names that every call gives a size.
fn always_sized(model: &Model) -> HashSet<String> {
    let bound = dims::names_with(&dims::uses(&model.argument_attrs()), Role::binds);
    let is_solved =
        |ident: &Ident, role| role == Role::Operand && !bound.contains(&names::text(ident));
    let certain = model.arguments.iter().flat_map(Argument::certain_uses);
    certain
        .filter(|&(ident, role)| role.binds() || is_solved(ident, role))
        .map(|(ident, _)| names::text(ident))
        .collect()
}

impl Argument {
    /// The uses of names that every call binds. An `Option` or an empty `Vec` may hold no
    /// tensor to bind them.
    pub fn certain_uses(&self) -> Vec<(&Ident, Role)> {
        let container = self.ty.as_ref().and_then(container);
        let len = self.attrs.len_name();
        match container {
            None => dims::uses_in(&self.attrs),
            Some(Container::Collection) => Vec::from_iter(len.map(|name| (name, Role::Either))),
            Some(Container::Option) => Vec::new(),
        }
    }
}

/// Something that may hold no tensor.
enum Container {
    Option,
    Collection,
}

fn container(ty: &Type) -> Option<Container> {
    match ty {
        Type::Reference(reference) => container(&reference.elem),
        Type::Group(group) => container(&group.elem),
        Type::Paren(paren) => container(&paren.elem),
        Type::Slice(_) => Some(Container::Collection),
        _ => {
            let last = last_segment(ty)?;
            match last.ident.to_string().as_str() {
                "Option" => Some(Container::Option),
                "Vec" | "BTreeMap" | "HashMap" => Some(Container::Collection),
                "Box" | "Arc" => container(type_arguments(last).first()?),
                _ => None,
            }
        }
    }
}

/// Where the body first reads a variable of this name, unless it declares its own before.
fn first_use(body: &Block, name: &str) -> Option<TokenTree> {
    for statement in &body.stmts {
        let Stmt::Local(local) = statement else {
            let found = find(statement.to_token_stream(), name);
            if found.is_some() {
                return found;
            }
            continue;
        };
        let otherwise = local
            .init
            .iter()
            .flat_map(|init| init.diverge.iter().map(|(_, block)| block));
        let expressions = local.init.iter().map(|init| &init.expr).chain(otherwise);
        let found = expressions
            .map(ToTokens::to_token_stream)
            .find_map(|tokens| find(tokens, name));
        let mut declares = Declares { name, found: false };
        declares.visit_pat(&local.pat);
        if found.is_some() || declares.found {
            return found;
        }
    }
    None
}

struct Declares<'a> {
    name: &'a str,
    found: bool,
}

impl Visit<'_> for Declares<'_> {
    fn visit_pat_ident(&mut self, binding: &PatIdent) {
        self.found |= names::is(&binding.ident, self.name);
    }
}

/// Searches tokens, as the body may use a name inside a macro call or a format string.
fn find(tokens: TokenStream, name: &str) -> Option<TokenTree> {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    trees
        .iter()
        .enumerate()
        .find_map(|(position, tree)| match tree {
            TokenTree::Group(group) => find(group.stream(), name),
            TokenTree::Ident(ident) if names::is(ident, name) => {
                is_variable(&trees[..position], &trees[position + 1..]).then(|| tree.clone())
            }
            TokenTree::Literal(literal) => {
                let Lit::Str(text) = Lit::new(literal.clone()) else {
                    return None;
                };
                let forms = [
                    format!("{{{name}}}"),
                    format!("{{{name}:"),
                    format!("{name}$"),
                ];
                forms
                    .iter()
                    .any(|form| text.value().contains(form))
                    .then(|| tree.clone())
            }
            _ => None,
        })
}

/// False for a field, a method, a function, a macro and a part of a path.
fn is_variable(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let ends_with =
        |first, second| matches!(before, [.., a, b] if is_punct(a, first) && is_punct(b, second));
    let is_member = before.last().is_some_and(|last| is_punct(last, '.')) && !ends_with('.', '.');
    let names_something_else = match after.first() {
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
        Some(TokenTree::Punct(next)) => {
            next.as_char() == ':' || (next.as_char() == '!' && next.spacing() == Spacing::Alone)
        }
        _ => false,
    };
    !(is_member || ends_with(':', ':') || names_something_else)
}
