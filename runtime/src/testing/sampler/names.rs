//! The sizes of a struct's names and terms, and what its attributes require of them.

use std::rc::Rc;

use super::attempt::NameUse;
use super::place::{NameSize, SamplePlace, SampleSource, SampledStruct, joined};
use super::sizes::{Formula, Requirement};
use crate::base::dtype::Number;
use crate::base::error::{Result, bail};
use crate::field::{RecordInfo, ValueBound};
use crate::spec::{FieldDeclaration, Length, Operator, Pattern, SizeRange, Term};
use crate::tensor::Interval;

/// The sizes 2 to 9 make a tensor of 362,880 elements.
const MOST_DISTINCT_AXES: usize = 8;

/// One axis of a tensor that is to be made.
pub(super) enum AxisPlan {
    Uniform(Formula),
    /// Axes with one key have the same row lengths.
    Ragged(Rc<str>),
}

fn binary(operator: Operator, a: Formula, b: Formula) -> Formula {
    Formula::Binary(operator, Rc::new([a, b]))
}

impl SampleSource<'_, '_> {
    pub(super) fn require(&mut self, low: &Formula, high: &Formula, origin: &Rc<str>) {
        let (low, high, origin) = (low.clone(), high.clone(), origin.clone());
        self.demands
            .requirements
            .push(Requirement { low, high, origin });
    }

    pub(super) fn require_equal(&mut self, formula: &Formula, number: i128, origin: &Rc<str>) {
        self.require(formula, &Formula::Number(number), origin);
        self.require(&Formula::Number(number), formula, origin);
    }

    /// A free size, which starts at `start` or else at a small one.
    pub(super) fn free_size(&mut self, key: &str, start: Option<i128>) -> Formula {
        let start = start.unwrap_or_else(|| self.attempt.random.at(key).within(2..=5));
        let size = self.attempt.variables.find_or_add(key, start);
        self.require(&Formula::Number(0), &size, &"a size of at least 0".into());
        size
    }

    /// The size of an axis that has no name.
    pub(super) fn unnamed_size(&mut self, at: &SamplePlace, axis: usize) -> Formula {
        let size = self.free_size(&format!("{}@{axis}", at.path), None);
        self.note_if_padded(&size, None);
        size
    }

    fn note_if_padded(&mut self, size: &Formula, name: Option<&str>) {
        let Some(pad) = self.attempt.padder.and_then(|padder| padder.pad_of(name)) else {
            return;
        };
        self.attempt.padded.extend(Formula::variables([size]));
        if let Some(length) = pad.length {
            self.require(
                size,
                &Formula::Number(length as i128),
                &format!("`Pad::length({length})`").into(),
            );
        }
    }

    /// Notes how a name is used, and gives the use that counts. A number of axes overrules the others.
    fn use_name(&mut self, key: &str, wanted: NameUse) -> NameUse {
        let known = self.attempt.uses.get(key).copied();
        let used = match (known, wanted) {
            (Some(known @ NameUse::Axes(_)), _) => known,
            (None, _) | (_, NameUse::Axes(_)) => wanted,
            (Some(known), _) if known == wanted => known,
            _ => NameUse::Axes(1),
        };
        if known != Some(used) {
            self.attempt.uses.insert(key.to_owned(), used);
            self.has_learned = true;
        }
        used
    }

    /// The sizes of a name's axes, after this use of it. A ragged name has none.
    fn axes_of(&mut self, name: &NameSize, wanted: Option<NameUse>) -> Vec<Formula> {
        let key = match name {
            NameSize::Free(key) => key,
            NameSize::Computed(size) => return vec![size.clone()],
        };
        let used = match wanted {
            Some(wanted) => self.use_name(key, wanted),
            None => self
                .attempt
                .uses
                .get(&**key)
                .copied()
                .unwrap_or(NameUse::Axes(1)),
        };
        let count = if let NameUse::Axes(count) = used {
            count
        } else {
            0
        };
        Vec::from_iter((0..count).map(|axis| self.free_size(&format!("{key}@{axis}"), None)))
    }

    fn one_axis(&mut self, owner: &SampledStruct, name: &NameSize, slot: usize) -> Result<Formula> {
        match &self.axes_of(name, Some(NameUse::Axes(1)))[..] {
            [size] => Ok(size.clone()),
            axes => bail!(
                Shape,
                "{} must be one axis, but a tensor of fixed rank gives it {}",
                owner.origin(&owner.declaration.dim_names[slot]),
                axes.len()
            ),
        }
    }

    /// The variable of the static that `text` reads, if it is as plain as `self.config.heads`.
    fn static_read_by(&self, owner: &SampledStruct, text: &str) -> Option<Formula> {
        self.attempt
            .variables
            .find(&joined(&owner.path, text.strip_prefix("self.")?))
    }

    /// `None` for `_`, and for a `{self..}` size that no draft has shown yet.
    fn formula(&mut self, owner: &SampledStruct, term: &Term) -> Result<Option<Formula>> {
        let origin = || owner.origin(term.show(owner.declaration));
        Ok(match term {
            Term::Any => None,
            Term::Size(size) => Some(Formula::Number(*size as i128)),
            Term::Slot(slot) => Some(self.one_axis(owner, &owner.names[*slot], *slot)?),
            Term::Own(index) => {
                let measured = || {
                    Some(Formula::Number(
                        owner.measured.as_ref()?.own_sizes[*index].map_or(-1, |size| size as i128),
                    ))
                };
                let size = self
                    .static_read_by(owner, &owner.declaration.own_sizes[*index])
                    .or_else(measured);
                size.inspect(|size| self.require(&Formula::Number(0), size, &origin()))
            }
            Term::Binary(operator, operands) => {
                let (a, b) = (
                    self.formula(owner, &operands[0])?,
                    self.formula(owner, &operands[1])?,
                );
                a.zip(b).map(|(a, b)| {
                    match operator {
                        Operator::Sub => self.require(&b, &a, &origin()),
                        Operator::Div => self.require(&Formula::Number(1), &b, &origin()),
                        Operator::Add | Operator::Mul => {}
                    }
                    binary(*operator, a, b)
                })
            }
        })
    }

    fn require_range(
        &mut self,
        owner: &SampledStruct,
        term: &Term,
        size: &Formula,
        range: &SizeRange,
    ) -> Result<()> {
        let origin = owner.origin(format_args!(
            "{} @ {}",
            term.show(owner.declaration),
            range.show(owner.declaration)
        ));
        if let Some(start) = self.formula(owner, &range.start)? {
            self.require(&start, size, &origin);
        }
        if let Some(end) = self.formula(owner, &range.end)? {
            self.require(size, &last_below(end, range.is_inclusive), &origin);
        }
        Ok(())
    }

    /// The names of the struct that is at this place.
    pub(super) fn enter_struct(
        &mut self,
        at: &SamplePlace,
        info: &'static RecordInfo,
    ) -> Result<Rc<SampledStruct>> {
        let declaration = &info.declaration;
        let outer = at.reach.as_ref().map(|reach| reach.owner.clone());
        let mut names = Vec::new();
        for name in declaration.dim_names.iter() {
            let tie = at
                .reach
                .as_ref()
                .and_then(|reach| Some((&reach.owner, reach.declared.tie_of(name)?)));
            let tied = match tie {
                Some((owner, Term::Slot(slot))) => Some(owner.names[*slot].clone()),
                Some((owner, term)) => self.formula(owner, term)?.map(NameSize::Computed),
                None => None,
            };
            names
                .push(tied.unwrap_or_else(|| NameSize::Free(format!("{}:{name}", at.path).into())));
        }
        let mut own = SampledStruct {
            declaration,
            path: at.path.clone(),
            names,
            measured: self.attempt.measured.get(&at.path).cloned(),
            distinct: outer
                .as_ref()
                .map_or(Vec::new(), |outer| outer.distinct.clone()),
            outer,
        };
        self.apply_wishes(&own)?;
        // The range of a name holds even while the tensors that it is written on are absent.
        for (term, range) in declaration
            .struct_fields()
            .iter()
            .flat_map(FieldDeclaration::ranges)
        {
            if let Some(size) = self.formula(&own, term)? {
                self.require_range(&own, term, &size, range)?;
            }
        }
        let mut sizes = Vec::from_iter(own.names.iter().flat_map(|name| self.axes_of(name, None)));
        sizes.extend(
            declaration
                .own_sizes
                .iter()
                .filter_map(|text| self.static_read_by(&own, text)),
        );
        own.distinct = self.set_apart(own.distinct.drain(..).chain(sizes));
        Ok(Rc::new(own))
    }

    fn apply_wishes(&mut self, own: &SampledStruct) -> Result<()> {
        for (slot, name) in own.declaration.dim_names.iter().enumerate() {
            if own.outer.as_ref().is_some_and(|outer| outer.declares(name)) {
                continue;
            }
            if let Some(wished) = self.attempt.wishes.size_of(name) {
                let size = self.one_axis(own, &own.names[slot], slot)?;
                self.require_equal(
                    &size,
                    wished as i128,
                    &format!("`dim({name:?}, {wished})`").into(),
                );
            }
            for size in self.axes_of(&own.names[slot], None) {
                self.note_if_padded(&size, Some(name));
            }
        }
        Ok(())
    }

    /// Asks for the sizes to differ, and gives each once.
    fn set_apart(&mut self, sizes: impl IntoIterator<Item = Formula>) -> Vec<Formula> {
        let mut group = Vec::new();
        for size in sizes {
            if !group.contains(&size) {
                group.push(size);
            }
        }
        self.demands.groups.push(group.clone());
        group
    }

    /// The number of entries that a `len` asks for.
    pub(super) fn length(
        &mut self,
        at: &SamplePlace,
        owner: &SampledStruct,
        length: &Length,
    ) -> Result<Formula> {
        if let Term::Slot(slot) = length.size {
            let axes = self.axes_of(&owner.names[slot], None).into_iter();
            return Ok(axes.fold(Formula::Number(1), |count, size| {
                binary(Operator::Mul, count, size)
            }));
        }
        let count = self
            .formula(owner, &length.size)?
            .unwrap_or_else(|| self.free_length(at));
        if let Some(range) = &length.range {
            self.require_range(owner, &length.size, &count, range)?;
        }
        Ok(count)
    }

    pub(super) fn free_length(&mut self, at: &SamplePlace) -> Formula {
        let key = format!("{}@len", at.path);
        let start = self.attempt.random.at(&key).within(1..=3);
        self.free_size(&key, Some(start))
    }

    /// The axes of a tensor under its pattern. Those after the first are ragged for as long as they may be.
    pub(super) fn axes_under(
        &mut self,
        at: &SamplePlace,
        (owner, pattern): (&SampledStruct, &Pattern),
        fixed_rank: Option<usize>,
        mut may_be_ragged: bool,
    ) -> Result<Vec<AxisPlan>> {
        let spare = fixed_rank.map(|rank| rank.saturating_sub(pattern.axes.len()));
        let mut axes = Vec::new();
        for index in 0..=pattern.axes.len() {
            if let Some(rest) = pattern.rest.filter(|rest| rest.position == index) {
                let group = match rest.slot {
                    Some(slot) => self.axes_of(
                        &owner.names[slot],
                        Some(spare.map_or(NameUse::Group, NameUse::Axes)),
                    ),
                    None => Vec::from_iter(
                        (0..spare.unwrap_or(0)).map(|axis| self.unnamed_size(at, index + axis)),
                    ),
                };
                axes.extend(group.into_iter().map(AxisPlan::Uniform));
                may_be_ragged &= axes.len() <= 1;
            }
            let Some(term) = pattern.axes.get(index) else {
                break;
            };
            let range = pattern.range_of(index);
            if may_be_ragged && !axes.is_empty() {
                if let Some(key) = self
                    .ragged_key(at, owner, term, index)
                    .filter(|_| range.is_none())
                {
                    axes.push(AxisPlan::Ragged(key));
                    continue;
                }
                may_be_ragged = false;
            }
            let size = self
                .formula(owner, term)?
                .unwrap_or_else(|| self.unnamed_size(at, axes.len()));
            if let Some(range) = range {
                self.require_range(owner, term, &size, range)?;
            }
            axes.push(AxisPlan::Uniform(size));
        }
        Ok(axes)
    }

    fn ragged_key(
        &mut self,
        at: &SamplePlace,
        owner: &SampledStruct,
        term: &Term,
        index: usize,
    ) -> Option<Rc<str>> {
        match (term, term.as_slot().map(|slot| &owner.names[slot])) {
            (Term::Any, _) => Some(format!("{}@{index}", at.path).into()),
            // Two tensors may share the name and not their outer axes, and then only one size will do.
            (_, Some(NameSize::Free(key))) if !self.attempt.is_unusual => {
                (self.use_name(key, NameUse::Ragged) == NameUse::Ragged).then(|| key.clone())
            }
            _ => None,
        }
    }

    /// Asks for a tensor's sizes to differ from each other, unless that would make it huge.
    pub(super) fn set_axes_apart(&mut self, axes: &[AxisPlan]) {
        let sizes = self.set_apart(axes.iter().filter_map(|axis| match axis {
            AxisPlan::Uniform(size) => Some(size.clone()),
            AxisPlan::Ragged(_) => None,
        }));
        if sizes.len() > MOST_DISTINCT_AXES {
            for variable in Formula::variables(&sizes) {
                self.has_learned |= self.attempt.variables.keep_small(variable);
            }
        }
    }

    /// The field's `values`, which is required to hold some number, or else `held`.
    pub(super) fn interval(
        &mut self,
        at: &SamplePlace,
        held: Option<&Formula>,
    ) -> Result<Interval> {
        let reach = at.reach.as_ref();
        let Some((owner, range)) =
            reach.and_then(|reach| Some((&reach.owner, reach.owner.value_range(reach.index)?)))
        else {
            return Ok(Interval {
                start: None,
                end: None,
                is_inclusive: false,
            });
        };
        let texts = range
            .text
            .split_once("..")
            .map_or(["", ""], |(start, end)| [start, end]);
        let mut formulas = [None, None];
        for ((formula, bound), text) in formulas.iter_mut().zip([range.start, range.end]).zip(texts)
        {
            *formula = match bound {
                ValueBound::Dim(slot) => self.formula(owner, &Term::Slot(slot))?,
                ValueBound::Number(Number::Int(number)) => {
                    let read = self.static_read_by(owner, text.trim_matches(['=', '{', '}']));
                    read.or(Some(Formula::Number(number)))
                }
                _ => None,
            };
        }
        let [start, end] = formulas;
        let number = |formula: &Option<Formula>, bound| match (formula, bound) {
            (Some(formula), _) => self.attempt.variables.value(formula).map(Number::Int),
            (None, ValueBound::Number(number)) => Some(number),
            (None, _) => None,
        };
        let interval = Interval {
            start: number(&start, range.start),
            end: number(&end, range.end),
            is_inclusive: range.is_inclusive,
        };
        let integers = interval.of_integers();
        let (origin, last) = (
            owner.origin(format_args!("values = {}", range.text)),
            end.map(|end| last_below(end, range.is_inclusive)),
        );
        match (held, start, last) {
            (Some(held), start, last) => {
                self.require(
                    &start.unwrap_or(Formula::Number(*integers.start())),
                    held,
                    &origin,
                );
                self.require(
                    held,
                    &last.unwrap_or(Formula::Number(*integers.end())),
                    &origin,
                );
            }
            (None, Some(start), Some(last)) => self.require(&start, &last, &origin),
            _ => {}
        }
        Ok(interval)
    }
}

fn last_below(end: Formula, is_inclusive: bool) -> Formula {
    binary(Operator::Sub, end, Formula::Number((!is_inclusive).into()))
}
