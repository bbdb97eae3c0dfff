//! Writes the declared names on the axes that stay unknown.

use super::system::{Labels, LeafRule, RuleAxis, System};
use crate::base::text::{Name, display};
use crate::spec::{Dim, Term};

impl System<'_> {
    /// A term in the labels of its variables, if they all have one.
    pub(super) fn label_of(&self, term: &Term, scope: usize) -> Option<Name> {
        let Term::Binary(_, operands) = term else {
            return self.label_of_atom(term, scope);
        };
        // A value may leave a name unbound, and then its arithmetic allows any size on each axis.
        if self.labels == Labels::Unique {
            return None;
        }
        let has_label = |operand: &Term| {
            matches!(operand, Term::Size(_)) || self.label_of(operand, scope).is_some()
        };
        let spell = |atom: &Term| match self.label_of_atom(atom, scope).unwrap_or_default() {
            text if text.contains(' ') => format!("({text})"),
            text => text.into(),
        };
        operands
            .iter()
            .all(has_label)
            .then(|| display(|f| term.write(f, 0, &spell)).to_string().into())
    }

    fn label_of_atom(&self, atom: &Term, scope: usize) -> Option<Name> {
        let scope = &self.scopes[scope];
        match *atom {
            Term::Slot(slot) => self.variables[scope.variables[slot]].label.clone(),
            Term::Own(index) => scope.own[index].1.clone(),
            _ => None,
        }
    }

    /// The label with the range of that axis, where it is only for people to read.
    fn with_range(&self, rule: &LeafRule<'_>, index: usize, label: Option<Name>) -> Option<Name> {
        let (pattern, scope) = rule.declared?;
        let Some(range) = pattern
            .range_of(index)
            .filter(|_| self.labels == Labels::Local)
        else {
            return label;
        };
        let range = range.show(self.scopes[scope].declaration);
        Some(
            label
                .map_or_else(|| range.to_string(), |name| format!("{name} @ {range}"))
                .into(),
        )
    }

    /// Puts the declared names on the axes that have neither a size nor a name.
    pub(super) fn label(&mut self) {
        for rule in self.rules.iter().filter(|rule| rule.declared.is_some()) {
            let shape = &self.leaves[rule.leaf];
            let mut axes = shape.axes();
            let count = rule.axes.len();
            let mut put = |at: Option<usize>, label: Option<Name>| {
                if let Some(dim) = at
                    .map(|at| &mut axes.dims[at])
                    .filter(|dim| **dim == Dim::default())
                {
                    dim.name = label;
                }
            };
            for (index, axis) in rule.axes.iter().enumerate() {
                let label = match *axis {
                    RuleAxis::Any => None,
                    RuleAxis::Variable(variable) => self.variables[variable].label.clone(),
                    RuleAxis::Term(term, scope) => self.label_of(term, scope),
                };
                let label = self.with_range(rule, index, label);
                put(
                    shape.counterpart(count, rule.rest.map(|(position, _)| position), index),
                    label,
                );
            }
            if let Some((position, Some(variable))) = rule.rest
                && let Some(label) = &self.variables[variable].label
                && let Some(group) = shape.middle(position, count - position)
            {
                match group.rank() {
                    Some(1) => put(Some(position), Some(label.clone())),
                    Some(rank) => {
                        for at in 0..rank {
                            put(Some(position + at), Some(format!("{label}.{at}").into()));
                        }
                    }
                    None if group.len() == 0 => {
                        axes.rest_name.get_or_insert_with(|| label.clone());
                    }
                    None => {}
                }
            }
            self.leaves[rule.leaf] = axes.finish();
        }
    }
}
