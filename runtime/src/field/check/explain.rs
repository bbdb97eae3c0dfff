//! The errors of a struct or a call that breaks its declaration.

use std::fmt::Display;

use super::patterns::DeclarationCheck;
use super::spec_rules::SpecRules;
use crate::base::error::{Error, ErrorKind};
use crate::base::path::Path;
use crate::base::text::display;
use crate::field::{Node, Order};
use crate::spec::{FieldDeclaration, Length, Pattern, RAGGED, SizeRange, TensorShape, Term, Tie};
use crate::tensor::Tensor;

impl<'a> DeclarationCheck<'a> {
    #[cold]
    pub(super) fn wrong_rank(&self, pattern: &Pattern, dims: &[usize]) -> Error {
        let bound = if pattern.rest.is_some() {
            "at least "
        } else {
            ""
        };
        let expected = format!("rank {bound}{}", pattern.axes.len());
        let shape = TensorShape::of_dims(dims);
        let declared = pattern.show(self.declaration);
        let found = format!(
            "shape {shape}; declared {declared}{}",
            pattern.advice(dims.len())
        );
        Error::mismatch(ErrorKind::Shape, expected, found)
    }

    #[cold]
    pub(super) fn wrong_group(&self, pattern: &Pattern, slot: usize, axes: &[usize]) -> Error {
        let found = format!("the axes under `..` are {}", TensorShape::of_dims(axes));
        let expected = self.name_is(slot, |sizes| TensorShape::of_dims(sizes).to_string());
        conflict(found, expected, pattern.show(self.declaration))
    }

    #[cold]
    pub(super) fn wrong_axis(
        &self,
        pattern: &Pattern,
        term: &Term,
        dims: &[usize],
        axis: usize,
    ) -> Error {
        conflict(
            axis_is(dims, axis),
            self.term_is(term),
            pattern.show(self.declaration),
        )
    }

    /// The error for a ragged axis whose name is on another that it does not line up with.
    #[cold]
    pub(super) fn other_row_lengths(
        &self,
        pattern: &Pattern,
        term: &Term,
        levels: &[Tensor<i64>],
        axis: usize,
    ) -> Option<Error> {
        let slot = term.as_slot()?;
        let [found, expected] = first_unlike_rows(levels.get(..axis)?, self.sizes.levels(slot))?;
        let expected = format!(
            "`{}` has {expected} (from {})",
            self.declaration.dim_names[slot],
            self.origin(slot)?
        );
        Some(conflict(
            format!("axis {axis} has {found}"),
            expected,
            pattern.show(self.declaration),
        ))
    }

    #[cold]
    pub(super) fn axis_out_of_range(
        &self,
        pattern: &Pattern,
        range: &SizeRange,
        dims: &[usize],
        axis: usize,
    ) -> Error {
        conflict(
            axis_is(dims, axis),
            self.range_is(range),
            pattern.show(self.declaration),
        )
    }

    #[cold]
    pub(super) fn name_out_of_range(&self, slot: usize, range: &SizeRange) -> Error {
        let name = &self.declaration.dim_names[slot];
        let declared = format!("{name} @ {}", range.show(self.declaration));
        conflict(
            self.name_is(slot, show_sizes),
            self.range_is(range),
            declared,
        )
    }

    #[cold]
    pub(super) fn wrong_length(&self, length: &Length, count: usize) -> Error {
        self.length_conflict(length, count, self.term_is(&length.size))
    }

    #[cold]
    pub(super) fn length_out_of_range(
        &self,
        length: &Length,
        range: &SizeRange,
        count: usize,
    ) -> Error {
        self.length_conflict(length, count, self.range_is(range))
    }

    fn length_conflict(&self, length: &Length, count: usize, expected: String) -> Error {
        let declared = format!("len = {}", length.show(self.declaration));
        conflict(format!("its length is {count}"), expected, declared)
    }

    fn range_is(&self, range: &SizeRange) -> String {
        let spell = |bound: &Term| match self.evaluate(bound) {
            Ok(size) => size.to_string(),
            Err(_) => format!("(`{}`, which is not a size)", bound.show(self.declaration)),
        };
        format!("expected {}", range.show_with(spell))
    }

    #[cold]
    pub(super) fn broken_tie(&self, tie: &Tie, sizes: &[usize]) -> Error {
        let found = match (sizes, self.evaluate(&tie.outer)) {
            ([RAGGED], Ok(RAGGED)) => format!("its `{}` has other row lengths", tie.inner),
            _ => format!("its `{}` is {}", tie.inner, show_sizes(sizes)),
        };
        let declared = format!("dims({} = {})", tie.inner, tie.outer.show(self.declaration));
        conflict(found, self.term_is(&tie.outer), declared)
    }

    fn term_is(&self, term: &Term) -> String {
        let text = term.show(self.declaration);
        let is_ragged = term.any_slot(&mut |slot| self.sizes.size(slot) == Some(RAGGED));
        if let (Term::Binary(..), Some(slot)) = (term, self.unknown_of(term)) {
            let known = self.show_known(term);
            return format!(
                "no whole `{}` makes `{known}` that size",
                self.declaration.dim_names[slot]
            );
        }
        match (term, self.evaluate(term)) {
            (Term::Size(size), _) => format!("expected {size}"),
            (&Term::Slot(slot), _) => self.name_is(slot, show_sizes),
            _ if is_ragged => format!("`{text}` is computed from a ragged axis"),
            (_, Ok(size)) => format!("`{text}` is {size}"),
            (_, Err(_)) => {
                format!("`{text}` is not a size: it is negative, overflows or divides by zero")
            }
        }
    }

    /// The term, with numbers for the parts that have a size.
    fn show_known(&self, term: &Term) -> String {
        let spell = |atom: &Term| match self.evaluate(atom) {
            Ok(size) => size.to_string(),
            Err(_) => atom.show(self.declaration).to_string(),
        };
        display(|f| term.write(f, 0, &spell)).to_string()
    }

    fn name_is(&self, slot: usize, show: fn(&[usize]) -> String) -> String {
        let name = &self.declaration.dim_names[slot];
        match (self.sizes.get(slot), self.origin(slot)) {
            (Some(sizes), Some(origin)) => format!("`{name}` is {} (from {origin})", show(sizes)),
            (Some(sizes), None) => format!("`{name}` is {}", show(sizes)),
            (None, _) => format!(
                "`{name}` needs one size on each axis; give a ragged axis a name of its own, or `_`"
            ),
        }
    }

    /// Where a name got its size: the first place that carries it. A check that succeeds pays nothing for this.
    fn origin(&self, slot: usize) -> Option<String> {
        if let Some((_, origins)) = self.earlier.filter(|(sizes, _)| sizes.get(slot).is_some()) {
            return Some(origins[slot].to_owned());
        }
        for (index, field) in self.declaration.fields_with_rules() {
            let name = |inside: &Path| self.subject.name(self.declaration, index, inside);
            if field.len_slot() == Some(slot) && self.subject.field(index).length().is_some() {
                return Some(format!("the length of {}", name(&Path::default())));
            }
            // An error ends the walk at the first carrier, and gains its path on the way out.
            let mut axis = None;
            let search = self
                .subject
                .reach(index, Order::ByKey, &mut |target, rules| {
                    if !self.carries(slot, field, target, rules) {
                        return Ok(());
                    }
                    axis = axis_with(slot, field, target);
                    Err(Error::new(ErrorKind::Shape, "found"))
                });
            if let Err(found) = search {
                let axis = axis.map_or(String::new(), |axis| format!(", axis {axis}"));
                return Some(name(found.path()) + &axis);
            }
        }
        None
    }

    /// Whether a tensor or a nested value that `field` reaches has the name.
    fn carries(
        &self,
        slot: usize,
        field: &FieldDeclaration,
        target: Node<'a>,
        rules: Option<SpecRules<'a>>,
    ) -> bool {
        match (target, &field.pattern) {
            (Node::Leaf(_), Some(pattern)) => pattern.carries(slot),
            (Node::Record(nested), _) => field.ties.iter().any(|tie| {
                tie.outer == Term::Slot(slot)
                    && Self::bound(nested, rules, self.order)
                        .is_ok_and(|inner| inner.size_of(&tie.inner).is_some())
            }),
            _ => false,
        }
    }
}

/// The one axis of a tensor that carries a name; a `..` has none.
fn axis_with(slot: usize, field: &FieldDeclaration, target: Node<'_>) -> Option<usize> {
    let (Node::Leaf(leaf), Some(pattern)) = (target, &field.pattern) else {
        return None;
    };
    let index = pattern
        .axes
        .iter()
        .position(|term| *term == Term::Slot(slot))?;
    Some(pattern.axis_of(index, pattern.spare_axes(leaf.dims().len())?))
}

fn axis_is(dims: &[usize], axis: usize) -> String {
    match dims[axis] {
        RAGGED => format!("axis {axis} is ragged"),
        size => format!("axis {axis} is {size}"),
    }
}

fn conflict(found: String, expected: String, declared: impl Display) -> Error {
    Error::new(
        ErrorKind::Shape,
        format_args!("{found}, but {expected}; declared {declared}"),
    )
}

fn show_sizes(sizes: &[usize]) -> String {
    match sizes {
        [RAGGED] => "ragged".into(),
        [size] => size.to_string(),
        _ => TensorShape::of_dims(sizes).to_string(),
    }
}

/// What each of two ragged axes has where they first differ.
fn first_unlike_rows(ours: &[Tensor<i64>], theirs: &[Tensor<i64>]) -> Option<[String; 2]> {
    let level = ours.iter().zip(theirs).position(|(a, b)| a != b)?;
    let sides = [ours[level].as_slice(), theirs[level].as_slice()];
    let outer = if level + 1 < ours.len() {
        format!(" of axis {}", level + 1)
    } else {
        String::new()
    };
    Some(
        match sides[0].iter().zip(sides[1]).position(|(a, b)| a != b) {
            Some(end) => sides.map(|splits| {
                format!(
                    "length {} in row {}{outer}",
                    splits[end] - splits[end - 1],
                    end - 1
                )
            }),
            None => sides.map(|splits| format!("{} rows{outer}", splits.len() - 1)),
        },
    )
}
