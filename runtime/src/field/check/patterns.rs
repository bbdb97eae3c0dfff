//! A struct or a call against its `shape`, `dtype`, `len` and `dims` attributes. Success allocates nothing.
//!
//! The first pass, which is here, binds each name to the first axis that carries it, and compares the others.
//! `arithmetic` has the passes that need all the names. `explain` words the errors.

use super::Bindings;
use super::sizes::DimSizes;
use super::subject::CheckSubject;
use crate::base::error::{Error, Result};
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
    needs_second_pass: bool,
}

#[inline]
pub(crate) fn check_record(record: RecordRef<'_>) -> Result<()> {
    check_against(record.declaration(), record.value, None)
}

/// Checks `record` against `declaration`, which has its layout, and adds its names to `bindings`.
#[inline]
pub(super) fn check_against(
    declaration: &Declaration,
    record: &dyn Read,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    if declaration.has_rules {
        check_rules(declaration, record, bindings)
    } else {
        Ok(())
    }
}

#[inline(never)]
fn check_rules(
    declaration: &Declaration,
    record: &dyn Read,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    let mut check = DeclarationCheck::new(declaration, CheckSubject::Record(record));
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
            needs_second_pass: false,
        }
    }

    /// The sizes of a value's names. The value has passed its checks.
    #[inline(never)]
    pub(super) fn bound(record: RecordRef<'a>, order: Order) -> Result<Self> {
        let mut check = Self {
            order,
            ..Self::new(record.declaration(), CheckSubject::Record(record.value))
        };
        check.bind_all().map(|()| check)
    }

    #[inline(always)]
    pub(super) fn run(&mut self) -> Result<()> {
        self.passes().map_err(|error| self.in_key_order(error))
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

    /// Fails again, so that a `HashMap` gives the same message each time.
    #[cold]
    #[inline(never)]
    fn in_key_order(&mut self, error: Error) -> Error {
        self.sizes = self
            .earlier
            .map_or_else(DimSizes::new, |(sizes, _)| sizes.clone());
        self.order = Order::ByKey;
        self.passes().err().unwrap_or(error)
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
            let outcome = match (self.subject.host(index), field) {
                (
                    Some(host),
                    FieldDeclaration {
                        pattern: Some(pattern),
                        dtype: None,
                        ..
                    },
                ) => self.bind_dims(pattern, host.dims(), || &[]),
                _ => self.bind_field(index, field),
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
    fn bind_field(&mut self, index: usize, field: &FieldDeclaration) -> Result<()> {
        let given = self.subject.field(index);
        if let Some(length) = &field.len {
            self.bind_length(length, given.length())?;
        }
        // The range of a name holds even while the tensors that it is written on are absent.
        self.needs_second_pass |= field
            .pattern
            .as_ref()
            .is_some_and(|pattern| !pattern.ranges.is_empty());
        if field.pattern.is_none() && field.dtype.is_none() && field.ties.is_empty() {
            return Ok(());
        }
        given.reach(self.order, &mut |target| match target {
            Node::Leaf(leaf) => self.bind_leaf(field, leaf),
            Node::Record(nested) if !field.ties.is_empty() => self.bind_nested(field, nested),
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

    fn bind_leaf(&mut self, field: &FieldDeclaration, leaf: LeafRef<'_>) -> Result<()> {
        if let Some(rule) = field.dtype {
            check_dtype(rule, leaf)?;
        }
        let Some(pattern) = &field.pattern else {
            return Ok(());
        };
        leaf.with_dims(|dims| self.bind_dims(pattern, dims, || leaf.any.ragged_levels()))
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
        self.needs_second_pass |= !pattern.ranges.is_empty();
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

    fn bind_nested(&mut self, field: &FieldDeclaration, nested: RecordRef<'a>) -> Result<()> {
        let inner = Self::bound(nested, self.order)?;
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
                _ => self.needs_second_pass = true,
            }
        }
        Ok(())
    }
}

fn check_dtype(rule: DTypeRule, leaf: LeafRef<'_>) -> Result<()> {
    leaf.any.check_element_type()?;
    if rule.admits(leaf.dtype()) {
        Ok(())
    } else {
        Err(rule.refusal(leaf.dtype()))
    }
}
