//! A struct against its own `shape`, `dtype` and `dims` attributes. Success allocates nothing.
//!
//! The first pass binds each name to the first axis that carries it, and compares the others. The
//! second checks arithmetic, whose names may be bound by any field. `explain` words the errors.

use super::Bindings;
use super::sizes::Sizes;
use crate::error::Result;
use crate::field::{LeafRef, Node, Order, Read, RecordRef};
use crate::spec::{Declaration, FieldDeclaration, Pattern, Rest, Term, Unevaluated};
use crate::tensor::{DimVec, check_rank};

pub(super) struct Check<'a> {
    pub(super) declaration: &'a Declaration,
    pub(super) record: &'a dyn Read,
    pub(super) sizes: Sizes,
    order: Order,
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
    if declaration.has_rules { check_rules(declaration, record, bindings) } else { Ok(()) }
}

#[inline(never)]
fn check_rules(declaration: &Declaration, record: &dyn Read, bindings: Option<&mut Bindings>) -> Result<()> {
    let mut check = Check::new(declaration, record, Order::Any);
    if let Err(error) = check.run() {
        return in_key_order(declaration, record).and(Err(error));
    }
    if let Some(bindings) = bindings {
        check.export(bindings);
    }
    Ok(())
}

/// Fails again, so that a `HashMap` gives the same message each time.
#[cold]
#[inline(never)]
fn in_key_order(declaration: &Declaration, record: &dyn Read) -> Result<()> {
    Check::new(declaration, record, Order::ByKey).run()
}

/// Visits the tensors and nested values that a field's attributes reach.
fn reach<'a>(node: Node<'a>, order: Order, each: &mut dyn FnMut(Node<'a>) -> Result<()>) -> Result<()> {
    match node {
        Node::Leaf(_) | Node::Record(_) => each(node),
        _ => node
            .try_children(order, |step, child| reach(child, order, each).map_err(|error| step.locate(error))),
    }
}

impl<'a> Check<'a> {
    #[inline(always)]
    fn new(declaration: &'a Declaration, record: &'a dyn Read, order: Order) -> Self {
        Self { declaration, record, sizes: Sizes::new(), order, needs_second_pass: false }
    }

    #[inline(always)]
    fn run(&mut self) -> Result<()> {
        self.bind_all()?;
        if self.needs_second_pass { self.verify_all() } else { Ok(()) }
    }

    #[inline(never)]
    fn export(&self, bindings: &mut Bindings) {
        for (slot, name) in self.declaration.dim_names.iter().enumerate() {
            bindings.0.extend(self.sizes.get(slot).map(|sizes| (name.clone(), DimVec::new(sizes))));
        }
    }

    #[inline(always)]
    fn bind_all(&mut self) -> Result<()> {
        for (index, field) in self.declaration.fields_with_rules() {
            let outcome = match (self.record.__child_host(index), field) {
                (Some(host), FieldDeclaration { pattern: Some(pattern), dtype: None, .. }) => {
                    self.bind_dims(pattern, host.dims())
                }
                _ => self.bind_within(field, self.record.__child(index).__node()),
            };
            outcome.map_err(|error| self.declaration.locate(0, index, error))?;
        }
        Ok(())
    }

    /// Binds the names of all that the field's attributes reach in `node`.
    #[inline(never)]
    fn bind_within(&mut self, field: &FieldDeclaration, node: Node<'a>) -> Result<()> {
        reach(node, self.order, &mut |target| match target {
            Node::Leaf(leaf) => self.bind_leaf(field, leaf),
            Node::Record(nested) if !field.ties.is_empty() => self.bind_nested(field, nested),
            _ => Ok(()),
        })
    }

    fn bind_leaf(&mut self, field: &FieldDeclaration, leaf: LeafRef<'_>) -> Result<()> {
        if let Some(dtype) = field.dtype.filter(|&dtype| !leaf.has_dtype(dtype)) {
            return Err(leaf.wrong_dtype(dtype));
        }
        let Some(pattern) = &field.pattern else { return Ok(()) };
        leaf.with_dims(|dims| self.bind_dims(pattern, dims))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bind_dims(&mut self, pattern: &Pattern, dims: &[usize]) -> Result<()> {
        check_rank(dims.len())?;
        let Some(spare) = pattern.spare_axes(dims.len()) else {
            return Err(self.wrong_rank(pattern, dims));
        };
        if let Some(Rest { position, slot: Some(slot) }) = pattern.rest {
            let axes = &dims[position..position + spare];
            if !self.sizes.bind_axes(slot, axes) {
                return Err(self.wrong_group(pattern, slot, axes));
            }
        }
        let group_start = pattern.rest.map_or(0, |rest| rest.position);
        for (index, term) in pattern.axes.iter().enumerate() {
            let axis = if index < group_start { index } else { index + spare };
            let fits = match *term {
                Term::Slot(slot) => self.sizes.bind(slot, dims[axis]),
                Term::Size(size) => size == dims[axis],
                _ => {
                    self.needs_second_pass |= !matches!(term, Term::Any);
                    true
                }
            };
            if !fits {
                return Err(self.wrong_axis(pattern, term, dims, axis));
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn of_nested(&self, nested: RecordRef<'a>) -> Result<Self> {
        let mut inner = Self::new(nested.declaration(), nested.value, self.order);
        inner.bind_all().map(|()| inner)
    }

    pub(super) fn size_of(&self, name: &str) -> Option<&[usize]> {
        self.sizes.get(self.declaration.slot_of(name)?)
    }

    fn bind_nested(&mut self, field: &FieldDeclaration, nested: RecordRef<'a>) -> Result<()> {
        let inner = self.of_nested(nested)?;
        for tie in field.ties.iter() {
            match (inner.size_of(&tie.inner), &tie.outer) {
                (Some(sizes), &Term::Slot(slot)) if !self.sizes.bind_axes(slot, sizes) => {
                    return Err(self.broken_tie(tie, sizes));
                }
                (Some(_), Term::Slot(_)) => {}
                _ => self.needs_second_pass = true,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn verify_all(&self) -> Result<()> {
        for (index, field) in self.declaration.fields_with_rules() {
            let outcome = reach(self.record.__child(index).__node(), self.order, &mut |target| {
                self.verify(field, target)
            });
            outcome.map_err(|error| self.declaration.locate(0, index, error))?;
        }
        Ok(())
    }

    fn verify(&self, field: &FieldDeclaration, target: Node<'a>) -> Result<()> {
        match (target, &field.pattern) {
            (Node::Leaf(leaf), Some(pattern)) => leaf.with_dims(|dims| self.verify_dims(pattern, dims)),
            (Node::Record(nested), _) if !field.ties.is_empty() => self.verify_nested(field, nested),
            _ => Ok(()),
        }
    }

    fn verify_dims(&self, pattern: &Pattern, dims: &[usize]) -> Result<()> {
        let spare = dims.len().saturating_sub(pattern.axes.len());
        for (index, term) in pattern.axes.iter().enumerate() {
            let axis = pattern.axis_of(index, spare);
            if matches!(term, Term::Own(_) | Term::Binary(..)) && !self.allows(term, &dims[axis..=axis]) {
                return Err(self.wrong_axis(pattern, term, dims, axis));
            }
        }
        Ok(())
    }

    fn verify_nested(&self, field: &FieldDeclaration, nested: RecordRef<'a>) -> Result<()> {
        let mut inner = self.of_nested(nested)?;
        let mut has_learned = false;
        for tie in field.ties.iter() {
            let Some(slot) = inner.declaration.slot_of(&tie.inner) else { continue };
            match (inner.sizes.get(slot), self.evaluate(&tie.outer)) {
                (Some(sizes), _) if !self.allows(&tie.outer, sizes) => {
                    return Err(self.broken_tie(tie, sizes));
                }
                // The nested value has no tensor with this name, but its arithmetic may use it.
                (None, Ok(size)) => has_learned |= inner.sizes.bind(slot, size),
                _ => {}
            }
        }
        if has_learned { inner.verify_all() } else { Ok(()) }
    }

    /// Whether the term has these sizes, or has none yet.
    fn allows(&self, term: &Term, sizes: &[usize]) -> bool {
        match self.evaluate(term) {
            Ok(size) => sizes == [size],
            Err(why) => matches!(why, Unevaluated::Unbound),
        }
    }

    pub(super) fn evaluate(&self, term: &Term) -> Result<usize, Unevaluated> {
        term.evaluate(&|atom| match *atom {
            Term::Slot(slot) => match self.sizes.get(slot) {
                Some(&[size]) => Ok(size),
                _ => Err(Unevaluated::Unbound),
            },
            Term::Own(index) => self.own_size(&self.declaration.own_sizes[index]),
            _ => Err(Unevaluated::Unbound),
        })
    }

    /// By its text, as a stored declaration may number its sizes differently from the value's.
    fn own_size(&self, text: &str) -> Result<usize, Unevaluated> {
        let own = self.record.__node().as_record().ok_or(Unevaluated::Unbound)?.declaration();
        let index = own.own_sizes.iter().position(|known| known == text);
        self.record.__own_size(index.ok_or(Unevaluated::Unbound)?).ok_or(Unevaluated::NotASize)
    }
}
