//! The dim names of some fields or arguments: where each stands, and whether each can get a size.

use std::collections::HashSet;

use proc_macro2::Ident;

use crate::attr::FieldAttrs;
use crate::errors::Errors;
use crate::names;
use crate::pattern::{AxisKind, Term};
use crate::range::ValueBound;

/// Where a name stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Axis,
    Group,
    /// Alone in `len` or on the right of a tie, where it may be one axis or a group.
    Either,
    Operand,
    /// In `values`, where it gets no size.
    Bound,
}

/// Every use of a dim name, in order.
pub fn uses<'a>(fields: &[&'a FieldAttrs]) -> Vec<(&'a Ident, Role)> {
    fields.iter().flat_map(|attrs| uses_in(attrs)).collect()
}

pub fn uses_in(attrs: &FieldAttrs) -> Vec<(&Ident, Role)> {
    let mut uses = Vec::new();
    for axis in attrs.axes() {
        uses.extend(uses_on_axis(&axis.kind, Role::Axis));
    }
    if let Some((_, len)) = &attrs.len {
        uses.extend(uses_on_axis(&len.kind, Role::Either));
    }
    for tie in &attrs.ties {
        uses.extend(uses_in_term(&tie.outer, Role::Either));
    }
    for bound in attrs.values.iter().flat_map(|(_, range)| range.bounds()) {
        if let ValueBound::Name(name) = bound {
            uses.push((name, Role::Bound));
        }
    }
    uses
}

fn uses_on_axis(axis: &AxisKind, alone: Role) -> Vec<(&Ident, Role)> {
    match axis {
        AxisKind::Rest(Some(group)) => vec![(group, Role::Group)],
        AxisKind::Range(Some(name), _) => vec![(name, Role::Axis)],
        AxisKind::Term(term) => uses_in_term(term, alone),
        _ => Vec::new(),
    }
}

fn uses_in_term(term: &Term, alone: Role) -> Vec<(&Ident, Role)> {
    let role = if matches!(term, Term::Name(_)) {
        alone
    } else {
        Role::Operand
    };
    term.names().into_iter().map(|name| (name, role)).collect()
}

pub fn names_with(uses: &[(&Ident, Role)], test: fn(Role) -> bool) -> HashSet<String> {
    uses.iter()
        .filter(|(_, role)| test(*role))
        .map(|(name, _)| names::text(name))
        .collect()
}

impl Role {
    /// Whether the name gets its size there, with nothing to solve.
    pub fn binds(self) -> bool {
        matches!(self, Self::Axis | Self::Group | Self::Either)
    }
}

pub fn group_as_size(name: &str) -> String {
    format!(
        "`{name}` names a run of axes (`{name} @ ..`), so it is not one size; use another name here"
    )
}

/// Reports each group that is used as one size.
pub fn check_groups(fields: &[&FieldAttrs], errors: &mut Errors) {
    let uses = uses(fields);
    let groups = names_with(&uses, |role| role == Role::Group);
    for (ident, role) in uses {
        let name = names::text(ident);
        if matches!(role, Role::Axis | Role::Operand | Role::Bound) && groups.contains(&name) {
            errors.at(ident, group_as_size(&name));
        }
    }
}

/// Reports each name that can get no size, and adds the others to `known`.
///
/// For a dim that has the name of a field, such as `heads`, `namesake` gives the advice to
/// write `{self.heads}`. Such a dim is never solved for, as it is far more likely a mistake.
pub fn check_sized(
    fields: &[&FieldAttrs],
    known: &mut HashSet<String>,
    namesake: impl Fn(&Ident) -> Option<String>,
    errors: &mut Errors,
) {
    let uses = uses(fields);
    known.extend(names_with(&uses, Role::binds));
    let terms: Vec<&Term> = fields.iter().flat_map(|attrs| attrs.terms()).collect();
    let solvable = |known: &HashSet<String>| {
        let unknown = terms
            .iter()
            .filter_map(|term| sole_unknown(term, known))
            .find(|name| namesake(name).is_none());
        unknown.map(names::text)
    };
    while let Some(name) = solvable(known) {
        known.insert(name);
    }
    for term in terms {
        let unknowns = unknowns(term, known);
        let with_namesake = unknowns.iter().find(|name| namesake(name).is_some());
        let Some(&blamed) = with_namesake.or(unknowns.first()) else {
            continue;
        };
        errors.at(blamed, unsolved(blamed, &unknowns, namesake(blamed)));
        known.extend(unknowns.into_iter().map(names::text));
    }
    for (ident, _) in uses.into_iter().filter(|(_, role)| *role == Role::Bound) {
        let name = names::text(ident);
        if known.insert(name.clone()) {
            let fix = namesake(ident)
                .unwrap_or("use it in a `shape` too, or write a number or `{CONSTANT}`".into());
            errors.at(ident, format!("nothing gives `{name}` a size; {fix}"));
        }
    }
}

fn unknowns<'a>(term: &'a Term, known: &HashSet<String>) -> Vec<&'a Ident> {
    term.names()
        .into_iter()
        .filter(|name| !known.contains(&names::text(name)))
        .collect()
}

/// The one name without a size, if it is written once and under no division.
fn sole_unknown<'a>(term: &'a Term, known: &HashSet<String>) -> Option<&'a Ident> {
    match term {
        _ if unknowns(term, known).len() != 1 => None,
        Term::Name(name) => Some(name),
        Term::Binary(operator, operands) if *operator != '/' => operands
            .iter()
            .find_map(|operand| sole_unknown(operand, known)),
        _ => None,
    }
}

fn unsolved(ident: &Ident, unknowns: &[&Ident], namesake: Option<String>) -> String {
    let name = names::text(ident);
    if let Some(fix) = namesake {
        return format!(
            "`{name}` appears only inside arithmetic, so nothing gives it a size; {fix}"
        );
    }
    let reason = match unknowns
        .iter()
        .map(|other| names::text(other))
        .find(|other| *other != name)
    {
        Some(other) => format!("`{name}` and `{other}` are two unknowns in one size"),
        None if unknowns.len() > 1 => {
            format!("`{name}` is written twice in this size, and nowhere alone")
        }
        None => format!("`{name}` is in a division, which rounds, and nowhere alone"),
    };
    format!("{reason}, so it cannot be solved for; use `{name}` alone as an axis too, or write `_`")
}
