//! Passes sizes between leaves and variables.

use super::system::{Conflict, LeafRule, Region, RuleAxis, System};
use crate::base::error::{Error, ErrorKind};
use crate::spec::{Axes, Dim, Lookup, Pattern, Solution, TensorShape, Term, Unevaluated};

/// Each round carries a size across one more link of names. Stopping early only leaves sizes unknown,
/// and keeps the time linear in the size of the spec.
const MOST_ROUNDS: usize = 16;

impl System<'_> {
    /// Fails with the first leaf that contradicts its rule in a region that `counts`.
    pub(super) fn narrow(&mut self, counts: impl Fn(Region) -> bool) -> Result<(), Conflict> {
        let rules = std::mem::take(&mut self.rules);
        let lengths = std::mem::take(&mut self.lengths);
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..self.ties.len() {
                let (variable, term, scope) = self.ties[index];
                // A tie overrules what the leaves taught, so that a leaf reports the contradiction.
                if let Ok(size) = self.evaluate(term, scope) {
                    let known = &mut self.variables[variable].known;
                    let size = TensorShape::from([size]);
                    let narrowed = known.intersect(&size).unwrap_or(size);
                    changed |= narrowed != *known;
                    *known = narrowed;
                }
            }
            for rule in &rules {
                match self.apply(rule) {
                    Some(learned) => changed |= learned,
                    None if counts(rule.region) => return Err((rule.node, self.conflict(rule))),
                    None => {}
                }
            }
            for rule in &lengths {
                match self.apply_length(rule) {
                    Some(learned) => changed |= learned,
                    None if counts(rule.region) => {
                        return Err((rule.node, self.length_conflict(rule)));
                    }
                    None => {}
                }
            }
            if !changed {
                break;
            }
        }
        self.rules = rules;
        Ok(())
    }

    /// Narrows a leaf by its rule and the variables by the leaf. Says whether a variable changed, or
    /// `None` for a contradiction.
    fn apply(&mut self, rule: &LeafRule<'_>) -> Option<bool> {
        let shape = self.leaves[rule.leaf].intersect(&self.required(rule)?)?;
        let position = rule.rest.map(|(position, _)| position);
        let mut changed = false;
        for (index, axis) in rule.axes.iter().enumerate() {
            let Some(dim) = shape
                .counterpart(rule.axes.len(), position, index)
                .map(|at| shape.dim(at))
            else {
                continue;
            };
            if let Some(((pattern, scope), size)) = rule.declared.zip(dim.size)
                && pattern
                    .range_of(index)
                    .is_some_and(|range| !range.admits(size, &self.lookup(scope)))
            {
                return None;
            }
            changed |= match (axis, dim.size) {
                (&RuleAxis::Variable(variable), _) => {
                    self.teach(variable, &TensorShape::of_dim(dim), rule.region)?
                }
                (&RuleAxis::Term(term, scope), Some(size)) => {
                    self.solve(term, scope, size, rule.region)?
                }
                _ => false,
            };
        }
        if let Some((position, Some(variable))) = rule.rest
            && let Some(group) = shape.middle(position, rule.axes.len() - position)
        {
            changed |= self.teach(variable, &group, rule.region)?;
        }
        self.leaves[rule.leaf] = shape;
        Some(changed)
    }

    /// Narrows a variable by what a part of the spec in `region` shows. The result is as for `apply`.
    pub(super) fn teach(
        &mut self,
        variable: usize,
        axes: &TensorShape,
        region: Region,
    ) -> Option<bool> {
        let variable = &mut self.variables[variable];
        if variable.region != region {
            return Some(false);
        }
        let narrowed = variable.known.intersect(axes)?;
        let changed = narrowed != variable.known;
        variable.known = narrowed;
        Some(changed)
    }

    /// Solves `term = size` for a name that appears only in arithmetic, if the term has one,
    /// and narrows that name's variable. The result is as for `apply`.
    pub(super) fn solve(
        &mut self,
        term: &Term,
        scope: usize,
        size: usize,
        region: Region,
    ) -> Option<bool> {
        let unknown = term.sole_unknown(&self.lookup(scope));
        let Some(slot) = unknown.filter(|&slot| self.scopes[scope].declaration.is_solved(slot))
        else {
            return Some(false);
        };
        let solution = term.solve(size, &self.lookup(scope));
        match solution {
            Solution::Size(solved) => self.teach(
                self.scopes[scope].variables[slot],
                &TensorShape::from([solved]),
                region,
            ),
            Solution::Open => Some(false),
            Solution::Impossible => None,
        }
    }

    /// The shape that a rule asks for, given what is known of its variables.
    fn required(&self, rule: &LeafRule<'_>) -> Option<TensorShape> {
        let mut axes = Axes::default();
        for axis in &rule.axes {
            axes.dims.push(match *axis {
                RuleAxis::Any => Dim::default(),
                RuleAxis::Variable(variable) => self.single(variable)?,
                RuleAxis::Term(term, scope) => match self.evaluate(term, scope) {
                    Err(Unevaluated::NotASize) => return None,
                    size => Dim {
                        size: size.ok(),
                        name: None,
                    },
                },
            });
        }
        if let Some((position, variable)) = rule.rest {
            let group = match variable {
                Some(variable) => self.variables[variable].known.axes(),
                None => TensorShape::unknown().axes(),
            };
            axes.rest = group.rest.map(|inner| position + inner);
            axes.rest_name = group.rest_name;
            axes.dims.insert_many(position, group.dims);
        }
        // A pattern refuses a foreign tensor with too many axes; a hand-written shape can accept one.
        axes.try_finish()
            .ok()
            .or_else(|| rule.declared.is_none().then(TensorShape::unknown))
    }

    /// A variable as one axis; `None` if it is a group of another rank.
    fn single(&self, variable: usize) -> Option<Dim> {
        let one_axis = TensorShape::of_dim(Dim::default());
        let known = self.variables[variable].known.intersect(&one_axis)?;
        Some(known.dim(0))
    }

    pub(super) fn evaluate(&self, term: &Term, scope: usize) -> Result<usize, Unevaluated> {
        term.evaluate(&self.lookup(scope))
    }

    pub(super) fn lookup(&self, scope: usize) -> impl Lookup {
        let scope = &self.scopes[scope];
        |atom: &Term| {
            let size = match *atom {
                Term::Slot(slot) => self.single(scope.variables[slot]).and_then(|dim| dim.size),
                Term::Own(index) => scope.own[index].0,
                _ => None,
            };
            size.ok_or(Unevaluated::Unbound)
        }
    }

    #[cold]
    fn conflict(&self, rule: &LeafRule<'_>) -> Error {
        let found = &self.leaves[rule.leaf];
        let mut message = match self.required(rule) {
            Some(required) if found.intersect(&required).is_none() => {
                format!("expected shape {required}, found {found}")
            }
            _ if rule
                .declared
                .is_some_and(|(pattern, scope)| self.has_more_than_names(pattern, scope)) =>
            {
                format!("expected the declared shape, found {found}")
            }
            _ => format!("expected one size for each dim name, found {found}"),
        };
        if let Some((pattern, scope)) = rule.declared {
            message += &format!(
                "; declared {}",
                pattern.show(self.scopes[scope].declaration)
            );
            message += pattern.advice(found.len());
        }
        Error::new(ErrorKind::Shape, message)
    }

    /// Whether the pattern has a range or a solved name, which its required shape does not show.
    fn has_more_than_names(&self, pattern: &Pattern, scope: usize) -> bool {
        let mut is_solved = |slot| self.scopes[scope].declaration.is_solved(slot);
        !pattern.ranges.is_empty()
            || pattern
                .axes
                .iter()
                .any(|term| term.any_slot(&mut is_solved))
    }
}
