//! A struct against its own `shape`, `dtype` and `dims` attributes. Success allocates nothing.
//!
//! The first pass binds each name to the first axis that carries it, and compares the others. The
//! second checks arithmetic, whose names may be bound by any field.

use std::fmt::Display;

use smallvec::SmallVec;

use super::{Bindings, LeafRef, Node, Order, RecordRef};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::spec::{
    Declaration, FieldDeclaration, Pattern, RAGGED, Rest, TensorShape, Term, Tie, Unevaluated,
};
use crate::tensor::{DimVec, MAX_RANK, check_rank, same_dims};
use crate::text::display;

/// Where a name got its size: the `ordinal`th tensor or nested value of a field.
#[derive(Clone, Copy)]
struct Origin {
    field: u32,
    ordinal: u32,
    /// `None` for a `..` or a tie.
    axis: Option<u8>,
}

#[derive(Clone, Copy)]
struct Bound {
    /// The name's place in `Check::sizes`.
    start: u32,
    len: u32,
    origin: Origin,
}

struct Check<'a> {
    declaration: &'a Declaration,
    record: RecordRef<'a>,
    order: Order,
    /// By slot.
    bound: SmallVec<[Option<Bound>; 16]>,
    sizes: SmallVec<[usize; 24]>,
    needs_second_pass: bool,
}

#[inline]
pub(crate) fn check_record(record: RecordRef<'_>) -> Result<()> {
    check_against(record.declaration(), record, None)
}

/// Checks `record` against `declaration`, which has its layout, and adds its names to `bindings`.
#[inline]
pub(super) fn check_against(
    declaration: &Declaration,
    record: RecordRef<'_>,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    if !declaration.has_rules() || (bindings.is_none() && fits_plainly(declaration, record)) {
        return Ok(());
    }
    check_fully(declaration, record, bindings)
}

/// True if the record is of the usual kind and fits: few names, no ties or arithmetic, and each pattern
/// on one of our own tensors. It takes a quarter of the time of the full check, which decides all else.
fn fits_plainly(declaration: &Declaration, record: RecordRef<'_>) -> bool {
    let mut bound: [Option<&[usize]>; 8] = [None; 8];
    let mut bind = |slot: usize, sizes| {
        bound.get_mut(slot).is_some_and(|bound| same_dims(bound.get_or_insert(sizes), sizes))
    };
    for (index, field) in
        declaration.struct_fields().iter().enumerate().filter(|(_, field)| field.has_rules())
    {
        let (Some(pattern), None, []) = (&field.pattern, field.dtype, &*field.ties) else { return false };
        let Node::Leaf(LeafRef { host: Some(tensor), .. }) = record.field(index) else { return false };
        let dims = tensor.dims();
        let Some(spare) = pattern.spare_axes(dims.len()).filter(|_| dims.len() <= MAX_RANK) else {
            return false;
        };
        if let Some(Rest { position, slot: Some(slot) }) = pattern.rest
            && !bind(slot, &dims[position..position + spare])
        {
            return false;
        }
        for (index, term) in pattern.axes.iter().enumerate() {
            let size = &dims[pattern.axis_of(index, spare)];
            match *term {
                Term::Slot(slot) if bind(slot, std::slice::from_ref(size)) => {}
                Term::Size(fixed) if fixed == *size => {}
                Term::Any => {}
                _ => return false,
            }
        }
    }
    true
}

#[inline(never)]
fn check_fully(
    declaration: &Declaration,
    record: RecordRef<'_>,
    bindings: Option<&mut Bindings>,
) -> Result<()> {
    let mut check = Check::new(declaration, record, Order::Any);
    if let Err(error) = check.run() {
        // In key order, so that a `HashMap` gives the same message each time.
        return Check::new(declaration, record, Order::ByKey).run().and(Err(error));
    }
    if let Some(bindings) = bindings {
        let names = declaration.dim_names.iter().enumerate();
        bindings
            .0
            .extend(names.filter_map(|(slot, name)| Some((name.clone(), DimVec::new(check.get(slot)?)))));
    }
    Ok(())
}

/// Visits the tensors and nested values that a field's attributes reach.
#[inline]
fn reach<'a>(node: Node<'a>, order: Order, each: &mut impl FnMut(Node<'a>) -> Result<()>) -> Result<()> {
    fn descend<'a>(node: Node<'a>, order: Order, each: &mut dyn FnMut(Node<'a>) -> Result<()>) -> Result<()> {
        match node {
            Node::Leaf(_) | Node::Record(_) => each(node),
            _ => node.try_children(order, |step, child| {
                descend(child, order, each).map_err(|error| step.locate(error))
            }),
        }
    }
    if let Node::Leaf(_) = node { each(node) } else { descend(node, order, each) }
}

impl<'a> Check<'a> {
    #[inline]
    fn new(declaration: &'a Declaration, record: RecordRef<'a>, order: Order) -> Self {
        Self {
            declaration,
            record,
            order,
            bound: SmallVec::new(),
            sizes: SmallVec::new(),
            needs_second_pass: false,
        }
    }

    #[inline]
    fn run(&mut self) -> Result<()> {
        self.bind_all()?;
        if self.needs_second_pass { self.verify_all() } else { Ok(()) }
    }

    #[inline]
    fn each_target(
        &mut self,
        mut visit: impl FnMut(&mut Self, &'a FieldDeclaration, Node<'a>, Origin) -> Result<()>,
    ) -> Result<()> {
        let declaration = self.declaration;
        for (index, field) in
            declaration.struct_fields().iter().enumerate().filter(|(_, field)| field.has_rules())
        {
            let mut origin = Origin { field: index as u32, ordinal: 0, axis: None };
            let outcome = reach(self.record.field(index), self.order, &mut |target| {
                let outcome = visit(self, field, target, origin);
                origin.ordinal = origin.ordinal.wrapping_add(1);
                outcome
            });
            outcome.map_err(|error| declaration.locate(0, index, error))?;
        }
        Ok(())
    }

    fn bind_all(&mut self) -> Result<()> {
        self.bound.resize(self.declaration.dim_names.len(), None);
        self.each_target(|check, field, target, origin| match target {
            Node::Leaf(leaf) => check.bind_leaf(field, leaf, origin),
            Node::Record(nested) if !field.ties.is_empty() => check.bind_nested(field, nested, origin),
            _ => Ok(()),
        })
    }

    #[inline]
    fn bind_leaf(&mut self, field: &FieldDeclaration, leaf: LeafRef<'_>, origin: Origin) -> Result<()> {
        if let Some(dtype) = field.dtype.filter(|&dtype| !leaf.has_dtype(dtype)) {
            return Err(leaf.wrong_dtype(dtype));
        }
        let Some(pattern) = &field.pattern else { return Ok(()) };
        leaf.with_dims(|dims| {
            check_rank(dims.len())?;
            let Some(spare) = pattern.spare_axes(dims.len()) else {
                return Err(self.wrong_rank(pattern, dims));
            };
            if let Some((start, slot)) = pattern.rest.and_then(|rest| Some((rest.position, rest.slot?))) {
                let axes = &dims[start..start + spare];
                if !self.bind(slot, axes, origin) {
                    let found = format!("the axes under `..` are {}", TensorShape::of_dims(axes));
                    return Err(self.conflict(
                        found,
                        &Term::Slot(slot),
                        true,
                        pattern.show(self.declaration),
                    ));
                }
            }
            for (index, term) in pattern.axes.iter().enumerate() {
                let axis = pattern.axis_of(index, spare);
                let fits = match *term {
                    Term::Any => true,
                    Term::Size(size) => size == dims[axis],
                    Term::Slot(slot) => {
                        self.bind(slot, &dims[axis..=axis], Origin { axis: Some(axis as u8), ..origin })
                    }
                    Term::Own(_) | Term::Binary(..) => {
                        self.needs_second_pass = true;
                        true
                    }
                };
                if !fits {
                    return Err(self.wrong_axis(pattern, term, dims, axis));
                }
            }
            Ok(())
        })
    }

    fn bind_nested(&mut self, field: &FieldDeclaration, nested: RecordRef<'a>, origin: Origin) -> Result<()> {
        let mut inner = Check::new(nested.declaration(), nested, self.order);
        inner.bind_all()?;
        for tie in field.ties.iter() {
            match (inner.declaration.slot_of(&tie.inner).and_then(|slot| inner.get(slot)), &tie.outer) {
                (Some(sizes), &Term::Slot(slot)) if !self.bind(slot, sizes, origin) => {
                    return Err(self.broken_tie(tie, sizes));
                }
                (Some(_), Term::Slot(_)) => {}
                _ => self.needs_second_pass = true,
            }
        }
        Ok(())
    }

    fn verify_all(&mut self) -> Result<()> {
        self.each_target(|check, field, target, origin| match (target, &field.pattern) {
            (Node::Leaf(leaf), Some(pattern)) => leaf.with_dims(|dims| {
                let spare = dims.len().saturating_sub(pattern.axes.len());
                for (index, term) in pattern.axes.iter().enumerate() {
                    let axis = pattern.axis_of(index, spare);
                    if matches!(term, Term::Own(_) | Term::Binary(..))
                        && !check.allows(term, &dims[axis..=axis])
                    {
                        return Err(check.wrong_axis(pattern, term, dims, axis));
                    }
                }
                Ok(())
            }),
            (Node::Record(nested), _) if !field.ties.is_empty() => check.verify_nested(field, nested, origin),
            _ => Ok(()),
        })
    }

    fn verify_nested(&self, field: &FieldDeclaration, nested: RecordRef<'a>, origin: Origin) -> Result<()> {
        let mut inner = Check::new(nested.declaration(), nested, self.order);
        inner.bind_all()?;
        let mut learned = false;
        for tie in field.ties.iter() {
            let Some(slot) = inner.declaration.slot_of(&tie.inner) else { continue };
            match (inner.get(slot), self.evaluate(&tie.outer)) {
                (Some(sizes), _) if !self.allows(&tie.outer, sizes) => {
                    return Err(self.broken_tie(tie, sizes));
                }
                // The nested value has no tensor with this name, but its arithmetic may use it.
                (None, Ok(size)) => learned |= inner.bind(slot, &[size], origin),
                _ => {}
            }
        }
        if learned { inner.verify_all() } else { Ok(()) }
    }

    #[inline]
    fn get(&self, slot: usize) -> Option<&[usize]> {
        self.bound[slot].map(|Bound { start, len, .. }| &self.sizes[start as usize..][..len as usize])
    }

    /// Binds the name, or says whether it already has these sizes. A ragged axis has no size to bind.
    #[inline]
    fn bind(&mut self, slot: usize, sizes: &[usize], origin: Origin) -> bool {
        if let Some(bound) = self.get(slot) {
            return same_dims(bound, sizes);
        }
        if sizes.contains(&RAGGED) {
            return false;
        }
        self.bound[slot] = Some(Bound { start: self.sizes.len() as u32, len: sizes.len() as u32, origin });
        sizes.iter().for_each(|&size| self.sizes.push(size));
        true
    }

    /// Whether the term has these sizes, or has none yet.
    fn allows(&self, term: &Term, sizes: &[usize]) -> bool {
        match self.evaluate(term) {
            Ok(size) => sizes == [size],
            Err(why) => matches!(why, Unevaluated::Unbound),
        }
    }

    fn evaluate(&self, term: &Term) -> Result<usize, Unevaluated> {
        term.evaluate(&|atom| match *atom {
            Term::Slot(slot) => match self.get(slot) {
                Some(&[size]) => Ok(size),
                _ => Err(Unevaluated::Unbound),
            },
            Term::Own(index) => {
                // A stored declaration may number its sizes differently from the value's.
                let mut known = self.record.declaration().own_sizes.iter();
                let index = known.position(|text| *text == self.declaration.own_sizes[index]);
                self.record.value.__own_size(index.ok_or(Unevaluated::Unbound)?).ok_or(Unevaluated::NotASize)
            }
            _ => Err(Unevaluated::Unbound),
        })
    }

    #[cold]
    fn wrong_rank(&self, pattern: &Pattern, dims: &[usize]) -> Error {
        let expected = format_args!(
            "rank {}{}",
            if pattern.rest.is_some() { "at least " } else { "" },
            pattern.axes.len()
        );
        let (shape, declared) = (TensorShape::of_dims(dims), pattern.show(self.declaration));
        let found = format_args!("shape {shape}; declared {declared}{}", pattern.advice(dims.len()));
        Error::mismatch(ErrorKind::Shape, expected, found)
    }

    #[cold]
    fn wrong_axis(&self, pattern: &Pattern, term: &Term, dims: &[usize], axis: usize) -> Error {
        let size = if dims[axis] == RAGGED { "ragged".into() } else { dims[axis].to_string() };
        self.conflict(format_args!("axis {axis} is {size}"), term, false, pattern.show(self.declaration))
    }

    #[cold]
    fn broken_tie(&self, tie: &Tie, sizes: &[usize]) -> Error {
        let found = format_args!("its `{}` is {}", tie.inner, show_sizes(sizes, false));
        self.conflict(
            found,
            &tie.outer,
            false,
            format_args!("dims({} = {})", tie.inner, tie.outer.show(self.declaration)),
        )
    }

    #[cold]
    fn conflict(&self, found: impl Display, term: &Term, is_group: bool, declared: impl Display) -> Error {
        let name = term.show(self.declaration);
        let expected = match (term, self.evaluate(term)) {
            (Term::Size(size), _) => format!("expected {size}"),
            (&Term::Slot(slot), _) => match self.get(slot).zip(self.bound[slot]) {
                Some((sizes, bound)) => {
                    format!("`{name}` is {} (from {})", show_sizes(sizes, is_group), self.show(bound.origin))
                }
                None => format!("`{name}` needs one size; write `_` for a ragged axis"),
            },
            (_, Ok(size)) => format!("`{name}` is {size}"),
            (_, Err(_)) => format!("`{name}` is not a size: it is negative, overflows or divides by zero"),
        };
        Error::new(ErrorKind::Shape, format_args!("{found}, but {expected}; declared {declared}"))
    }

    fn show(&self, Origin { field, ordinal, axis }: Origin) -> String {
        // Paths are made on the way out of a failed walk, so fail one at the origin.
        let mut ordinals = 0..;
        let stopped = reach(self.record.field(field as usize), self.order, &mut |_| match ordinals.next() {
            Some(at) if at == ordinal => bail!(Shape, ""),
            _ => Ok(()),
        });
        let Err(error) = stopped else { return String::new() };
        let error = self.declaration.locate(0, field as usize, error);
        format!(
            "{}{}",
            error.path().brief(&self.declaration.name),
            axis.map_or(String::new(), |axis| format!(", axis {axis}"))
        )
    }
}

fn show_sizes(sizes: &[usize], is_group: bool) -> impl Display + '_ {
    display(move |f| match sizes {
        [size] if !is_group => write!(f, "{size}"),
        _ => write!(f, "{}", TensorShape::of_dims(sizes)),
    })
}
