//! The passes that need every name bound: solving for names, and checking arithmetic and ranges.

use super::patterns::DeclarationCheck;
use super::spec_rules::SpecRules;
use super::values::check_tied_values;
use crate::base::error::Result;
use crate::field::{Node, RecordRef};
use crate::spec::{
    FieldDeclaration, Length, Lookup, Pattern, SizeRange, Solution, Term, Tie, Unevaluated,
};

impl<'a> DeclarationCheck<'a> {
    /// Gives a size to each name that appears only in arithmetic. One solution may lead to the next.
    #[inline(never)]
    pub(super) fn solve_all(&mut self) -> Result<()> {
        let mut unsolved = self.count_unsolved();
        while unsolved > 0 {
            for (index, field) in self.declaration.fields_with_rules() {
                let outcome = self.solve_field(index, field);
                outcome.map_err(|error| self.subject.locate(self.declaration, index, error))?;
            }
            for position in 0..self.equations.len() {
                // One without a solution is reported by `verify_tie`, which has the path.
                let (term, size) = self.equations[position];
                self.solve(term, size);
            }
            let before = std::mem::replace(&mut unsolved, self.count_unsolved());
            if unsolved == before {
                break;
            }
        }
        Ok(())
    }

    /// The slots of the names that have no size yet.
    pub(super) fn unbound(&self) -> impl Iterator<Item = usize> {
        (0..self.declaration.dim_names.len()).filter(|&slot| self.sizes.get(slot).is_none())
    }

    fn count_unsolved(&self) -> usize {
        self.unbound()
            .filter(|&slot| self.declaration.is_solved(slot))
            .count()
    }

    fn solve_field(&mut self, index: usize, field: &FieldDeclaration) -> Result<()> {
        if let Some((length, count)) = field.len.as_ref().zip(self.subject.field(index).length())
            && !self.solve(&length.size, count)
        {
            return Err(self.wrong_length(length, count));
        }
        let Some(pattern) = &field.pattern else {
            return Ok(());
        };
        self.subject
            .reach(index, self.order, &mut |target, _| match target {
                Node::Leaf(leaf) => leaf.with_dims(|dims| self.solve_dims(pattern, dims)),
                _ => Ok(()),
            })
    }

    fn solve_dims(&mut self, pattern: &Pattern, dims: &[usize]) -> Result<()> {
        for (term, axis) in pattern.terms_by_axis(dims.len()) {
            if !self.solve(term, dims[axis]) {
                return Err(self.wrong_axis(pattern, term, dims, axis));
            }
        }
        Ok(())
    }

    /// Binds the name that `term` is to be solved for, if there is one. False if no size of it would do.
    fn solve(&mut self, term: &Term, size: usize) -> bool {
        let Some(slot) = self.unknown_of(term) else {
            return true;
        };
        let solution = term.solve(size, &self.lookup());
        match solution {
            Solution::Size(solved) => self.sizes.bind(slot, solved),
            Solution::Open => true,
            Solution::Impossible => false,
        }
    }

    /// A name whose tensors are merely absent is not solved for.
    pub(super) fn unknown_of(&self, term: &Term) -> Option<usize> {
        term.sole_unknown(&self.lookup())
            .filter(|&slot| self.declaration.is_solved(slot))
    }

    /// Checks the arithmetic, the ranges and the ties. It starts again if a nested value solves for one of the names.
    #[inline(never)]
    pub(super) fn verify_all(&mut self) -> Result<()> {
        loop {
            let unbound = self.unbound().count();
            for (index, field) in self.declaration.fields_with_rules() {
                let outcome = self.verify_field(index, field);
                outcome.map_err(|error| self.subject.locate(self.declaration, index, error))?;
            }
            if unbound == 0 || self.unbound().count() == unbound {
                return Ok(());
            }
            self.solve_all()?;
        }
    }

    fn verify_field(&mut self, index: usize, field: &FieldDeclaration) -> Result<()> {
        if let Some((length, count)) = field.len.as_ref().zip(self.subject.field(index).length()) {
            self.verify_length(length, count)?;
        }
        if field.pattern.is_some() || !field.ties.is_empty() {
            self.subject
                .reach(
                    index,
                    self.order,
                    &mut |target, rules| match (target, &field.pattern) {
                        (Node::Leaf(leaf), Some(pattern)) => {
                            leaf.with_dims(|dims| self.verify_dims(pattern, dims))
                        }
                        (Node::Record(nested), _) if !field.ties.is_empty() => {
                            self.verify_nested(field, nested, rules)
                        }
                        _ => Ok(()),
                    },
                )?;
        }
        for (term, range) in field.ranges() {
            if let (&Term::Slot(slot), Ok(size)) = (term, self.evaluate(term))
                && !self.admits(range, size)
            {
                return Err(self.name_out_of_range(slot, range));
            }
        }
        Ok(())
    }

    fn verify_length(&self, length: &Length, count: usize) -> Result<()> {
        if !matches!(length.size, Term::Slot(_)) && !self.allows(&length.size, &[count]) {
            return Err(self.wrong_length(length, count));
        }
        match &length.range {
            Some(range) if !self.admits(range, count) => {
                Err(self.length_out_of_range(length, range, count))
            }
            _ => Ok(()),
        }
    }

    fn verify_dims(&self, pattern: &Pattern, dims: &[usize]) -> Result<()> {
        for (term, axis) in pattern.terms_by_axis(dims.len()) {
            if matches!(term, Term::Own(_) | Term::Binary(..))
                && !self.allows(term, &dims[axis..=axis])
            {
                return Err(self.wrong_axis(pattern, term, dims, axis));
            }
        }
        let spare = dims.len().saturating_sub(pattern.axes.len());
        for (index, range) in pattern.ranges.iter() {
            let axis = pattern.axis_of(*index, spare);
            if !self.admits(range, dims[axis]) {
                return Err(self.axis_out_of_range(pattern, range, dims, axis));
            }
        }
        Ok(())
    }

    fn verify_nested(
        &mut self,
        field: &FieldDeclaration,
        nested: RecordRef<'a>,
        rules: Option<SpecRules<'a>>,
    ) -> Result<()> {
        let mut inner = Self::bound(nested, rules, self.order)?;
        let declaration = inner.declaration;
        let ties = field
            .ties
            .iter()
            .filter_map(|tie| Some((tie, declaration.slot_of(&tie.inner)?)));
        let mut has_open_tie = false;
        for (tie, slot) in ties.clone() {
            if inner.sizes.get(slot).is_none() {
                has_open_tie = true;
                // The nested value has no tensor with this name, but its arithmetic may use it.
                if let Ok(size) = self.evaluate(&tie.outer) {
                    inner.sizes.bind(slot, size);
                }
            } else {
                self.verify_tie(tie, &inner, slot)?;
            }
        }
        if has_open_tie && inner.needs_second_pass {
            inner.solve_all()?;
            inner.verify_all()?;
            for (tie, slot) in ties {
                // A size that came from here may be only a count, and must not come back as an axis.
                if self.evaluate(&tie.outer).is_err() {
                    self.verify_tie(tie, &inner, slot)?;
                }
            }
        }
        // A spec does not hold `values`, and numbers its names in its own way.
        if has_open_tie && rules.is_none() {
            check_tied_values(nested, &inner.sizes)?;
        }
        Ok(())
    }

    /// Holds the outer side of a tie to the size that `slot` has in `inner`, if it has one.
    fn verify_tie(&mut self, tie: &Tie, inner: &Self, slot: usize) -> Result<()> {
        let Some(sizes) = inner.sizes.get(slot) else {
            return Ok(());
        };
        let holds = match (&tie.outer, sizes) {
            (&Term::Slot(outer), _) => self.sizes.bind_like(outer, &inner.sizes, slot),
            (term, &[size]) => self.solve(term, size) && self.allows(term, sizes),
            (term, _) => self.allows(term, sizes),
        };
        if holds {
            Ok(())
        } else {
            Err(self.broken_tie(tie, sizes))
        }
    }

    /// Whether the term has these sizes, or has none yet.
    fn allows(&self, term: &Term, sizes: &[usize]) -> bool {
        match self.evaluate(term) {
            Ok(size) => sizes == [size],
            Err(why) => matches!(why, Unevaluated::Unbound),
        }
    }

    fn admits(&self, range: &SizeRange, size: usize) -> bool {
        range.admits(size, &self.lookup())
    }

    pub(super) fn evaluate(&self, term: &Term) -> Result<usize, Unevaluated> {
        term.evaluate(&self.lookup())
    }

    fn lookup(&self) -> impl Lookup {
        |atom: &Term| match *atom {
            Term::Slot(slot) => self.sizes.size(slot).ok_or(Unevaluated::Unbound),
            Term::Own(index) => self.subject.own_size(self.declaration, index),
            _ => Err(Unevaluated::Unbound),
        }
    }
}
