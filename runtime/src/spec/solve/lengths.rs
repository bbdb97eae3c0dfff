//! Holds the known lengths of sequences and maps to their `len`.

use super::system::{LengthRule, System};
use crate::base::error::{Error, ErrorKind};
use crate::spec::{TensorShape, Term, Unevaluated};

impl System<'_> {
    /// Says whether a variable changed, or `None` for a contradiction.
    pub(super) fn apply_length(&mut self, rule: &LengthRule<'_>) -> Option<bool> {
        let &LengthRule {
            region,
            count,
            declared,
            scope,
            ..
        } = rule;
        if declared
            .range
            .as_ref()
            .is_some_and(|range| !range.admits(count, &self.lookup(scope)))
        {
            return None;
        }
        match self.required_length(rule) {
            Ok(required) if required != count => return None,
            Err(Unevaluated::NotASize) => return None,
            _ => {}
        }
        let Term::Slot(slot) = declared.size else {
            return self.solve(&declared.size, scope, count, region);
        };
        let position = self.scopes[scope].variables[slot];
        let variable = &mut self.variables[position];
        let mut changed = false;
        if variable.region == region {
            changed = variable.count.is_none();
            variable.count = Some(count);
        }
        // A count gives the size of one axis, but not those of several.
        if variable.known.rank() == Some(1) {
            changed |= self.teach(position, &TensorShape::from([count]), region)?;
        }
        Some(changed)
    }

    fn required_length(&self, rule: &LengthRule<'_>) -> Result<usize, Unevaluated> {
        let Term::Slot(slot) = rule.declared.size else {
            return self.evaluate(&rule.declared.size, rule.scope);
        };
        let variable = &self.variables[self.scopes[rule.scope].variables[slot]];
        let positions = variable
            .known
            .num_elements()
            .map_err(|_| Unevaluated::Unbound)?;
        positions.or(variable.count).ok_or(Unevaluated::Unbound)
    }

    #[cold]
    pub(super) fn length_conflict(&self, rule: &LengthRule<'_>) -> Error {
        let declared = rule.declared.show(self.scopes[rule.scope].declaration);
        let expected = match self.required_length(rule) {
            Ok(required) if required != rule.count => format!("a length of {required}"),
            _ => "the declared length".into(),
        };
        Error::mismatch(ErrorKind::Shape, expected, rule.count)
            .hint(format_args!("declared len = {declared}"))
    }
}
