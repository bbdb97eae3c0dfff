//! Finding sizes that meet some inequalities, by moving one variable at a time.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::base::error::{Result, bail};
use crate::base::random::Random;
use crate::base::text::few;
use crate::spec::Operator;

/// After this many repairs of one requirement, it is taken to conflict with others.
const MOST_REPAIRS: usize = 24;
/// How far a variable moves to differ from others.
const MOST_STEPS: i128 = 64;

/// A size, or an integer static.
#[derive(Clone, PartialEq)]
pub(super) enum Formula {
    Number(i128),
    Variable(usize),
    Binary(Operator, Rc<[Formula; 2]>),
}

/// `low <= high`.
#[derive(Clone)]
pub(super) struct Requirement {
    pub(super) low: Formula,
    pub(super) high: Formula,
    /// What was declared, and where.
    pub(super) origin: Rc<str>,
}

/// What one draft asks of the variables.
#[derive(Clone, Default)]
pub(super) struct Demands {
    pub(super) requirements: Vec<Requirement>,
    /// In each group, the sizes should differ where they may.
    pub(super) groups: Vec<Vec<Formula>>,
}

#[derive(Clone, Default)]
pub(super) struct Variables {
    by_key: HashMap<String, usize>,
    values: Vec<i128>,
    /// Those that move for a requirement only, and never to differ.
    small: BTreeSet<usize>,
}

impl Formula {
    fn add_variables(&self, found: &mut BTreeSet<usize>) {
        match self {
            Self::Number(_) => {}
            Self::Variable(variable) => found.extend([*variable]),
            Self::Binary(_, operands) => operands
                .iter()
                .for_each(|operand| operand.add_variables(found)),
        }
    }

    pub(super) fn variables<'a>(formulas: impl IntoIterator<Item = &'a Self>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        formulas
            .into_iter()
            .for_each(|formula| formula.add_variables(&mut found));
        found
    }
}

impl Requirement {
    fn variables(&self) -> BTreeSet<usize> {
        Formula::variables([&self.low, &self.high])
    }
}

impl Variables {
    pub(super) fn find(&self, key: &str) -> Option<Formula> {
        self.by_key.get(key).copied().map(Formula::Variable)
    }

    pub(super) fn find_or_add(&mut self, key: &str, start: i128) -> Formula {
        self.find(key).unwrap_or_else(|| {
            self.by_key.insert(key.to_owned(), self.values.len());
            self.values.push(start);
            Formula::Variable(self.values.len() - 1)
        })
    }

    /// Says whether that is news.
    pub(super) fn keep_small(&mut self, variable: usize) -> bool {
        let is_new = self.small.insert(variable);
        if is_new {
            self.values[variable] = self.values[variable].min(2);
        }
        is_new
    }

    /// `None` if it overflows or divides by zero.
    pub(super) fn value(&self, formula: &Formula) -> Option<i128> {
        match formula {
            Formula::Number(number) => Some(*number),
            Formula::Variable(variable) => Some(self.values[*variable]),
            Formula::Binary(operator, operands) => {
                let (a, b) = (self.value(&operands[0])?, self.value(&operands[1])?);
                match operator {
                    Operator::Add => a.checked_add(b),
                    Operator::Sub => a.checked_sub(b),
                    Operator::Mul => a.checked_mul(b),
                    Operator::Div => a.checked_div(b),
                }
            }
        }
    }

    /// What is no size counts as 0. That happens only in a draft, whose requirements then fail.
    pub(super) fn size(&self, formula: &Formula) -> usize {
        self.value(formula)
            .and_then(|size| size.try_into().ok())
            .unwrap_or(0)
    }

    fn meets(&self, requirement: &Requirement) -> bool {
        let sides = self
            .value(&requirement.low)
            .zip(self.value(&requirement.high));
        sides.is_some_and(|(low, high)| low <= high)
    }

    fn count_broken(&self, requirements: &[&Requirement]) -> usize {
        requirements
            .iter()
            .filter(|requirement| !self.meets(requirement))
            .count()
    }

    /// What `look` sees while the variable has that value.
    fn supposing<R>(&mut self, variable: usize, value: i128, look: impl FnOnce(&Self) -> R) -> R {
        let before = std::mem::replace(&mut self.values[variable], value);
        let seen = look(self);
        self.values[variable] = before;
        seen
    }

    /// Meets the requirements, and then makes the groups differ. Says whether any variable moved.
    pub(super) fn settle(&mut self, demands: &Demands, random: &mut Random) -> Result<bool> {
        let before = self.values.clone();
        let index = DemandIndex::new(demands, self.values.len());
        self.repair(&demands.requirements, &index, random)?;
        demands
            .groups
            .iter()
            .for_each(|group| self.set_apart(group, &index));
        Ok(self.values != before)
    }

    fn repair(
        &mut self,
        requirements: &[Requirement],
        index: &DemandIndex<'_>,
        random: &mut Random,
    ) -> Result<()> {
        let mut repairs = vec![0; requirements.len()];
        while let Some(position) = requirements
            .iter()
            .position(|requirement| !self.meets(requirement))
        {
            let broken = &requirements[position];
            repairs[position] += 1;
            let moves = broken.variables().into_iter().filter_map(|variable| {
                let value = self.nearest_to_meet(broken, variable, random)?;
                // A move that breaks more is taken now and then, or two requirements could trade places for ever.
                let breaks = self.supposing(variable, value, |all| {
                    all.count_broken(&index.requirements[variable])
                });
                Some((breaks * 4 + random.below(6), variable, value))
            });
            match moves.min() {
                Some((_, variable, value)) if repairs[position] <= MOST_REPAIRS => {
                    self.values[variable] = value
                }
                _ => return conflict(broken, requirements, &repairs),
            }
        }
        Ok(())
    }

    /// A value of the variable that meets the requirement: the nearest, or a little beyond it for variety.
    fn nearest_to_meet(
        &mut self,
        requirement: &Requirement,
        variable: usize,
        random: &mut Random,
    ) -> Option<i128> {
        let (start, beyond) = (self.values[variable], random.within(0..=5) - 2);
        let mut meets =
            |step: i128| self.supposing(variable, start + step, |all| all.meets(requirement));
        let mut far = (0..66)
            .flat_map(|power| [1 << power, -1 << power])
            .find(|&step| meets(step))?;
        let mut near = far / 2;
        while (far - near).abs() > 1 {
            let middle = near + (far - near) / 2;
            *if meets(middle) { &mut far } else { &mut near } = middle;
        }
        // Sizes are not made smaller than they must be.
        let varied = far + beyond.max(0) * i128::from(far > 0);
        Some(start + if meets(varied) { varied } else { far })
    }

    fn count_equal(&self, groups: &[&[Formula]]) -> usize {
        let in_group = |group: &&[Formula]| {
            let values: BTreeSet<_> = group.iter().map(|formula| self.value(formula)).collect();
            group.len() - values.len()
        };
        groups.iter().map(in_group).sum()
    }

    fn set_apart(&mut self, group: &[Formula], index: &DemandIndex<'_>) {
        for variable in &Formula::variables(group) - &self.small {
            if self.count_equal(&[group]) == 0 {
                return;
            }
            let (start, equal) = (
                self.values[variable],
                self.count_equal(&index.groups[variable]),
            );
            let is_better = |all: &Self| {
                all.count_broken(&index.requirements[variable]) == 0
                    && all.count_equal(&index.groups[variable]) < equal
            };
            // A size of 1 broadcasts, which hides mistakes, so it comes last.
            let larger_than_one = (1..=MOST_STEPS)
                .flat_map(|step| [start - step, start + step])
                .filter(|&value| value > 1);
            let better = larger_than_one
                .chain([1])
                .find(|&value| self.supposing(variable, value, is_better));
            self.values[variable] = better.unwrap_or(start);
        }
    }

    /// Moves a variable by the first of `steps` that keeps it above 0 and breaks nothing.
    pub(super) fn nudge(
        &mut self,
        variable: usize,
        steps: impl IntoIterator<Item = i128>,
        demands: &Demands,
    ) {
        let start = self.values[variable];
        let breaks_nothing = |all: &Self| {
            demands
                .requirements
                .iter()
                .all(|requirement| all.meets(requirement))
        };
        let mut values = steps
            .into_iter()
            .map(|step| start + step)
            .filter(|&value| value > 0);
        let value = values.find(|&value| self.supposing(variable, value, breaks_nothing));
        self.values[variable] = value.unwrap_or(start);
    }
}

/// The demands on each variable.
struct DemandIndex<'a> {
    requirements: Vec<Vec<&'a Requirement>>,
    groups: Vec<Vec<&'a [Formula]>>,
}

impl<'a> DemandIndex<'a> {
    fn new(demands: &'a Demands, variables: usize) -> Self {
        let (mut requirements, mut groups) =
            (vec![Vec::new(); variables], vec![Vec::new(); variables]);
        for requirement in &demands.requirements {
            requirement
                .variables()
                .into_iter()
                .for_each(|variable| requirements[variable].push(requirement));
        }
        for group in &demands.groups {
            Formula::variables(group)
                .into_iter()
                .for_each(|variable| groups[variable].push(&group[..]));
        }
        Self {
            requirements,
            groups,
        }
    }
}

/// Names the requirement, and those that kept undoing it.
#[cold]
fn conflict(broken: &Requirement, requirements: &[Requirement], repairs: &[usize]) -> Result<()> {
    let rivals = requirements
        .iter()
        .zip(repairs)
        .filter(|&(_, &repairs)| repairs > 1);
    let rivals = rivals
        .map(|(rival, _)| &*rival.origin)
        .filter(|&origin| *origin != *broken.origin);
    match few(rivals.collect::<BTreeSet<_>>()) {
        rivals if rivals.is_empty() => bail!(Shape, "no size meets {}", broken.origin),
        rivals => bail!(
            Shape,
            "no sizes meet {} together with {rivals}",
            broken.origin
        ),
    }
}
