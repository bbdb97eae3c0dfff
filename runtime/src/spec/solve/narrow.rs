//! Passes sizes between leaves and variables.

use super::{Axis, Region, Rule, System};
use crate::error::{Error, ErrorKind};
use crate::spec::{Axes, Dim, TensorShape, Term, Unevaluated};
use crate::text::Name;

/// Each round carries a size across one more link of names. Stopping early only leaves sizes unknown,
/// and keeps the time linear in the size of the spec.
const MOST_ROUNDS: usize = 16;

impl System<'_> {
    /// Fails with the first leaf that contradicts its rule in a region that `counts`.
    pub(super) fn narrow(&mut self, counts: impl Fn(Region) -> bool) -> Result<(), (usize, Error)> {
        let rules = std::mem::take(&mut self.rules);
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..self.ties.len() {
                let (variable, term, scope) = self.ties[index];
                // A tie overrules what the leaves taught, so that a leaf reports the contradiction.
                if let Ok(size) = self.evaluate(term, scope) {
                    let known = &mut self.variables[variable].known;
                    let size = TensorShape::from([size]);
                    let narrowed = known.intersect(&size).unwrap_or(size);
                    changed |= std::mem::replace(known, narrowed) != *known;
                }
            }
            for rule in &rules {
                match self.apply(rule) {
                    Some(learned) => changed |= learned,
                    None if counts(rule.region) => return Err((rule.leaf, self.conflict(rule))),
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
    fn apply(&mut self, rule: &Rule<'_>) -> Option<bool> {
        let shape = self.leaves[rule.leaf].intersect(&self.required(rule)?)?;
        let position = rule.rest.map(|(position, _)| position);
        let mut changed = false;
        let mut teach = |variable: usize, axes: Option<TensorShape>| {
            let variable = &mut self.variables[variable];
            if let Some(axes) = axes.filter(|_| variable.region == rule.region) {
                let narrowed = variable.known.intersect(&axes)?;
                changed |= std::mem::replace(&mut variable.known, narrowed) != variable.known;
            }
            Some(())
        };
        for (index, axis) in rule.axes.iter().enumerate() {
            if let Axis::Variable(variable) = *axis {
                let at = shape.counterpart(rule.axes.len(), position, index);
                teach(variable, at.map(|at| TensorShape::of_dim(shape.dim(at))))?;
            }
        }
        if let Some((position, Some(variable))) = rule.rest {
            teach(variable, shape.middle(position, rule.axes.len() - position))?;
        }
        self.leaves[rule.leaf] = shape;
        Some(changed)
    }

    /// The shape that a rule asks for, given what is known of its variables.
    fn required(&self, rule: &Rule<'_>) -> Option<TensorShape> {
        let mut axes = Axes::default();
        for axis in &rule.axes {
            axes.dims.push(match *axis {
                Axis::Any => Dim::default(),
                Axis::Variable(variable) => self.single(variable)?,
                Axis::Term(term, scope) => match self.evaluate(term, scope) {
                    Err(Unevaluated::NotASize) => return None,
                    size => Dim { size: size.ok(), name: None },
                },
            });
        }
        if let Some((position, variable)) = rule.rest {
            let group = variable
                .map_or(TensorShape::unknown().axes(), |variable| self.variables[variable].known.axes());
            (axes.rest, axes.rest_name) = (group.rest.map(|inner| position + inner), group.rest_name);
            axes.dims.insert_many(position, group.dims);
        }
        // A pattern refuses a foreign tensor with too many axes; a hand-written shape can accept one.
        axes.try_finish().ok().or_else(|| rule.declared.is_none().then(TensorShape::unknown))
    }

    /// A variable as one axis; `None` if it is a group of another rank.
    fn single(&self, variable: usize) -> Option<Dim> {
        Some(self.variables[variable].known.intersect(&TensorShape::of_dim(Dim::default()))?.dim(0))
    }

    fn evaluate(&self, term: &Term, scope: usize) -> Result<usize, Unevaluated> {
        let scope = &self.scopes[scope];
        term.evaluate(&|atom| {
            let size = match *atom {
                Term::Slot(slot) => self.single(scope.variables[slot]).and_then(|dim| dim.size),
                Term::Own(index) => scope.own[index].0,
                _ => None,
            };
            size.ok_or(Unevaluated::Unbound)
        })
    }

    #[cold]
    fn conflict(&self, rule: &Rule<'_>) -> Error {
        let found = &self.leaves[rule.leaf];
        let mut message = match self.required(rule) {
            Some(required) if found.intersect(&required).is_none() => {
                format!("expected shape {required}, found {found}")
            }
            _ => format!("expected one size for each dim name, found {found}"),
        };
        if let Some((pattern, declaration)) = rule.declared {
            message += &format!("; declared {}", pattern.show(declaration));
            message += pattern.advice(found.len());
        }
        Error::new(ErrorKind::Shape, message)
    }

    /// Puts the declared names on the axes that have neither a size nor a name.
    pub(super) fn label(&mut self) {
        for rule in self.rules.iter().filter(|rule| rule.declared.is_some()) {
            let shape = &self.leaves[rule.leaf];
            let (mut axes, count) = (shape.axes(), rule.axes.len());
            let mut put = |at: Option<usize>, label: Option<Name>| {
                if let Some(dim) = at.map(|at| &mut axes.dims[at]).filter(|dim| **dim == Dim::default()) {
                    dim.name = label;
                }
            };
            for (index, axis) in rule.axes.iter().enumerate() {
                let label = match *axis {
                    Axis::Any => None,
                    Axis::Variable(variable) => self.variables[variable].label.clone(),
                    Axis::Term(term, scope) => self.label_of(term, scope),
                };
                put(shape.counterpart(count, rule.rest.map(|(position, _)| position), index), label);
            }
            if let Some((position, Some(variable))) = rule.rest
                && let Some(label) = &self.variables[variable].label
                && let Some(group) = shape.middle(position, count - position)
            {
                match group.rank() {
                    Some(1) => put(Some(position), Some(label.clone())),
                    Some(rank) => (0..rank)
                        .for_each(|at| put(Some(position + at), Some(format!("{label}.{at}").into()))),
                    None if group.len() == 0 => _ = axes.rest_name.get_or_insert_with(|| label.clone()),
                    None => {}
                }
            }
            self.leaves[rule.leaf] = axes.finish();
        }
    }
}
