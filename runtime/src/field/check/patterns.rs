//! A struct or a call against its `shape`, `dtype`, `len` and `dims` attributes. Success allocates nothing.
//!
//! The first pass, which is here, binds each name to the first axis that carries it, and compares the others.
//! `arithmetic` has the passes that need all the names. `explain` words the errors.

use smallvec::SmallVec;

use super::Bindings;
use super::sizes::DimSizes;
use super::spec_rules::SpecRules;
use super::subject::CheckSubject;
use crate::base::error::Result;
use crate::field::{LeafRef, Node, Order, Read, RecordRef};
use crate::spec::{DTypeRule, Declaration, FieldDeclaration, Length, Pattern, RAGGED, Rest, Term};
use crate::tensor::{DimVec, Tensor, check_rank};

pub(super) struct DeclarationCheck<'a> {
    pub(super) declaration: &'a Declaration,
    pub(super) subject: CheckSubject<'a>,
    pub(super) sizes: DimSizes,
    /// For the result of a call: what its arguments bound, and where each name came from.
    pub(super) earlier: Option<(&'a DimSizes, &'a [&'a str])>,
    pub(super) order: Order,
    /// The terms of ties that have a name to solve for, each with the first nested size that it must equal. To look
    /// into the nested values again would take time exponential in the depth.
    pub(super) equations: SmallVec<[(&'a Term, usize); 4]>,
    pub(super) needs_second_pass: bool,
}

/// The check of one struct, which the derive gives each field in turn. With the declaration a constant, the compiler
/// reduces the first pass to the comparisons that one would write by hand.
#[doc(hidden)]
pub struct StructCheck<'a>(DeclarationCheck<'a>);

impl<'a> StructCheck<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(declaration: &'a Declaration, record: &'a dyn Read) -> Self {
        Self(DeclarationCheck::new(
            declaration,
            CheckSubject::Record(record, None),
        ))
    }

    /// Whether the field passes the first pass.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn binds(&mut self, index: usize, field: &'a FieldDeclaration, value: &dyn Read) -> bool {
        match value.__node() {
            Node::Leaf(leaf) => self.0.bind_leaf(field, leaf),
            _ => self.0.bind_field(index, field),
        }
        .is_ok()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish(&mut self, all_bind: bool) -> Result<()> {
        if all_bind && !self.0.needs_second_pass {
            Ok(())
        } else {
            self.0.finish(all_bind)
        }
    }
}

/// Checks `record` against `rules`, or else its own declaration, and adds its names to `bindings`.
#[inline]
pub(super) fn check_against(
    record: RecordRef<'_>,
    rules: Option<SpecRules<'_>>,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    match (rules, bindings) {
        _ if !declaration_of(record, rules).has_rules => Ok(()),
        (None, None) => record.value.__check_rules(),
        (_, bindings) => check_rules(record, rules, bindings),
    }
}

#[inline(always)]
fn declaration_of<'a>(record: RecordRef<'a>, rules: Option<SpecRules<'a>>) -> &'a Declaration {
    rules
        .and_then(SpecRules::declaration)
        .unwrap_or(record.declaration())
}

#[inline(never)]
fn check_rules(
    record: RecordRef<'_>,
    rules: Option<SpecRules<'_>>,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    let mut check = DeclarationCheck::of_record(record, rules);
    check.run()?;
    if let Some(bindings) = bindings {
        check.export(bindings);
    }
    Ok(())
}

impl<'a> DeclarationCheck<'a> {
    #[inline(always)]
    pub(super) fn new(declaration: &'a Declaration, subject: CheckSubject<'a>) -> Self {
        let sizes = DimSizes::new();
        Self {
            declaration,
            subject,
            sizes,
            earlier: None,
            order: Order::Any,
            equations: SmallVec::new(),
            needs_second_pass: false,
        }
    }

    #[inline(always)]
    fn of_record(record: RecordRef<'a>, rules: Option<SpecRules<'a>>) -> Self {
        Self::new(
            declaration_of(record, rules),
            CheckSubject::Record(record.value, rules),
        )
    }

    /// The sizes of a value's names, or of those that `rules` declare for it. Its arithmetic is not verified.
    #[inline(never)]
    pub(super) fn bound(
        record: RecordRef<'a>,
        rules: Option<SpecRules<'a>>,
        order: Order,
    ) -> Result<Self> {
        let mut check = Self {
            order,
            ..Self::of_record(record, rules)
        };
        check.bind_all().map(|()| check)
    }

    /// The sizes of a value's names, with those that only its nested values can solve for.
    pub(super) fn sizes_of(record: RecordRef<'a>) -> Result<DimSizes> {
        let mut check = Self::bound(record, None, Order::Any)?;
        if check.needs_second_pass && check.unbound().next().is_some() {
            check.verify_all()?;
        }
        Ok(check.sizes)
    }

    #[inline(always)]
    pub(super) fn run(&mut self) -> Result<()> {
        if self.passes().is_ok() {
            Ok(())
        } else {
            self.explain()
        }
    }

    /// The passes after the first.
    #[inline(never)]
    fn finish(&mut self, all_bind: bool) -> Result<()> {
        if all_bind && self.solve_all().is_ok() && self.verify_all().is_ok() {
            Ok(())
        } else {
            self.explain()
        }
    }

    #[inline(always)]
    fn passes(&mut self) -> Result<()> {
        self.bind_all()?;
        if self.needs_second_pass {
            self.verify_all()
        } else {
            Ok(())
        }
    }

    /// Fails again in the order of keys, so that a `HashMap` gives the same message each time.
    #[cold]
    #[inline(never)]
    fn explain(&mut self) -> Result<()> {
        self.sizes = self
            .earlier
            .map_or_else(DimSizes::new, |(sizes, _)| sizes.clone());
        self.equations.clear();
        self.order = Order::ByKey;
        self.passes()
    }

    #[inline(never)]
    fn export(&self, bindings: &mut Bindings) {
        for (slot, name) in self.declaration.dim_names.iter().enumerate() {
            bindings.0.extend(
                self.sizes
                    .get(slot)
                    .filter(|sizes| *sizes != [RAGGED])
                    .map(|sizes| (name.clone(), DimVec::new(sizes))),
            );
        }
    }

    #[inline(always)]
    fn bind_all(&mut self) -> Result<()> {
        for (index, field) in self.declaration.fields_with_rules() {
            let outcome = match self.subject.leaf(index) {
                Some(leaf) => self.bind_leaf(field, leaf),
                None => self.bind_field(index, field),
            };
            outcome.map_err(|error| self.subject.locate(self.declaration, index, error))?;
        }
        if self.needs_second_pass {
            self.solve_all()
        } else {
            Ok(())
        }
    }

    /// Binds the names of all that the field's attributes reach.
    #[inline(never)]
    fn bind_field(&mut self, index: usize, field: &'a FieldDeclaration) -> Result<()> {
        if let Some(length) = &field.len {
            self.bind_length(length, self.subject.field(index).length())?;
        }
        // The range of a name holds even while the tensors that it is written on are absent.
        self.needs_second_pass |= field
            .pattern
            .as_ref()
            .is_some_and(|pattern| !pattern.ranges.is_empty());
        if field.pattern.is_none() && field.dtype.is_none() && field.ties.is_empty() {
            return Ok(());
        }
        self.subject
            .reach(index, self.order, &mut |target, rules| match target {
                Node::Leaf(leaf) => self.bind_leaf(field, leaf),
                Node::Record(nested) if !field.ties.is_empty() => {
                    self.bind_nested(field, nested, rules)
                }
                _ => Ok(()),
            })
    }

    fn bind_length(&mut self, length: &Length, count: Option<usize>) -> Result<()> {
        self.needs_second_pass |= length.range.is_some() || !matches!(length.size, Term::Slot(_));
        match (&length.size, count) {
            (&Term::Slot(slot), Some(count)) if !self.sizes.bind_count(slot, count) => {
                Err(self.wrong_length(length, count))
            }
            _ => Ok(()),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bind_leaf(&mut self, field: &FieldDeclaration, leaf: LeafRef<'_>) -> Result<()> {
        if let Some(rule) = field.dtype {
            check_dtype(rule, leaf)?;
        }
        let Some(pattern) = &field.pattern else {
            return Ok(());
        };
        // Not `with_dims`, whose closure the compiler would not inline.
        let foreign;
        let dims = match leaf.host {
            Some(host) => host.dims(),
            None => {
                foreign = leaf.any.extent();
                &foreign
            }
        };
        self.bind_dims(pattern, dims, || leaf.any.ragged_levels())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bind_dims<'t>(
        &mut self,
        pattern: &Pattern,
        dims: &[usize],
        levels: impl Fn() -> &'t [Tensor<i64>],
    ) -> Result<()> {
        check_rank(dims.len())?;
        let Some(spare) = pattern.spare_axes(dims.len()) else {
            return Err(self.wrong_rank(pattern, dims));
        };
        if let Some(Rest {
            position,
            slot: Some(slot),
        }) = pattern.rest
        {
            let axes = &dims[position..position + spare];
            if !self.sizes.bind_axes(slot, axes) {
                return Err(self.wrong_group(pattern, slot, axes));
            }
        }
        for (index, range) in pattern.ranges.iter() {
            self.needs_second_pass |=
                !range.admits_by_numbers(dims[pattern.axis_of(*index, spare)]);
        }
        let group_start = pattern.rest.map_or(0, |rest| rest.position);
        for (index, term) in pattern.axes.iter().enumerate() {
            let axis = if index < group_start {
                index
            } else {
                index + spare
            };
            let fits = match *term {
                Term::Slot(slot) => {
                    self.sizes.bind(slot, dims[axis])
                        || self.sizes.bind_ragged(slot, levels(), axis)
                }
                Term::Size(size) => size == dims[axis],
                _ => {
                    self.needs_second_pass |= !matches!(term, Term::Any);
                    true
                }
            };
            if !fits {
                let uneven = self.other_row_lengths(pattern, term, levels(), axis);
                return Err(uneven.unwrap_or_else(|| self.wrong_axis(pattern, term, dims, axis)));
            }
        }
        Ok(())
    }

    pub(super) fn size_of(&self, name: &str) -> Option<&[usize]> {
        self.sizes.get(self.declaration.slot_of(name)?)
    }

    fn bind_nested(
        &mut self,
        field: &'a FieldDeclaration,
        nested: RecordRef<'a>,
        rules: Option<SpecRules<'a>>,
    ) -> Result<()> {
        let inner = Self::bound(nested, rules, self.order)?;
        for tie in field.ties.iter() {
            let Some(inner_slot) = inner.declaration.slot_of(&tie.inner) else {
                continue;
            };
            match (inner.sizes.get(inner_slot), &tie.outer) {
                (Some(sizes), &Term::Slot(slot))
                    if !self.sizes.bind_like(slot, &inner.sizes, inner_slot) =>
                {
                    return Err(self.broken_tie(tie, sizes));
                }
                (Some(_), Term::Slot(_)) => {}
                (sizes, term) => {
                    self.needs_second_pass = true;
                    if let Some(&[size]) = sizes {
                        self.note_equation(term, size);
                    }
                }
            }
        }
        Ok(())
    }

    fn note_equation(&mut self, term: &'a Term, size: usize) {
        let mut is_unknown =
            |slot| self.sizes.get(slot).is_none() && self.declaration.is_solved(slot);
        if term.any_slot(&mut is_unknown) && self.equations.iter().all(|&(noted, _)| noted != term)
        {
            self.equations.push((term, size));
        }
    }
}

#[inline(always)]
fn check_dtype(rule: DTypeRule, leaf: LeafRef<'_>) -> Result<()> {
    if leaf.host.is_none() {
        leaf.any.check_element_type()?;
    }
    if rule.admits(leaf.dtype()) {
        Ok(())
    } else {
        Err(rule.refusal(leaf.dtype()))
    }
}
