//! The errors of a struct that breaks its declaration.

use std::fmt::Display;

use super::patterns::Check;
use crate::error::{Error, ErrorKind};
use crate::field::{Node, Order, RecordRef};
use crate::path::Path;
use crate::spec::{FieldDeclaration, Pattern, RAGGED, TensorShape, Term, Tie};

impl<'a> Check<'a> {
    #[cold]
    pub(super) fn wrong_rank(&self, pattern: &Pattern, dims: &[usize]) -> Error {
        let bound = if pattern.rest.is_some() { "at least " } else { "" };
        let expected = format!("rank {bound}{}", pattern.axes.len());
        let shape = TensorShape::of_dims(dims);
        let declared = pattern.show(self.declaration);
        let found = format!("shape {shape}; declared {declared}{}", pattern.advice(dims.len()));
        Error::mismatch(ErrorKind::Shape, expected, found)
    }

    #[cold]
    pub(super) fn wrong_group(&self, pattern: &Pattern, slot: usize, axes: &[usize]) -> Error {
        let found = format!("the axes under `..` are {}", TensorShape::of_dims(axes));
        let expected = self.name_is(slot, |sizes| TensorShape::of_dims(sizes).to_string());
        conflict(found, expected, pattern.show(self.declaration))
    }

    #[cold]
    pub(super) fn wrong_axis(&self, pattern: &Pattern, term: &Term, dims: &[usize], axis: usize) -> Error {
        let size = if dims[axis] == RAGGED { "ragged".into() } else { dims[axis].to_string() };
        conflict(format!("axis {axis} is {size}"), self.term_is(term), pattern.show(self.declaration))
    }

    #[cold]
    pub(super) fn broken_tie(&self, tie: &Tie, sizes: &[usize]) -> Error {
        let found = format!("its `{}` is {}", tie.inner, show_sizes(sizes));
        let declared = format!("dims({} = {})", tie.inner, tie.outer.show(self.declaration));
        conflict(found, self.term_is(&tie.outer), declared)
    }

    fn term_is(&self, term: &Term) -> String {
        let text = term.show(self.declaration);
        match (term, self.evaluate(term)) {
            (Term::Size(size), _) => format!("expected {size}"),
            (&Term::Slot(slot), _) => self.name_is(slot, show_sizes),
            (_, Ok(size)) => format!("`{text}` is {size}"),
            (_, Err(_)) => format!("`{text}` is not a size: it is negative, overflows or divides by zero"),
        }
    }

    fn name_is(&self, slot: usize, show: fn(&[usize]) -> String) -> String {
        let name = &self.declaration.dim_names[slot];
        match self.sizes.get(slot) {
            Some(sizes) => {
                format!("`{name}` is {} (from {})", show(sizes), self.origin(slot).unwrap_or_default())
            }
            None => format!("`{name}` needs one size; write `_` for a ragged axis"),
        }
    }

    /// Where a name got its size: the first place that carries it. A check that succeeds pays nothing for this.
    fn origin(&self, slot: usize) -> Option<String> {
        for (index, field) in self.declaration.fields_with_rules() {
            let mut path = Path::default();
            field.segment().into_iter().for_each(|segment| path.push(segment));
            if let Err(carrier) =
                self.stop_at_carrier(slot, field, self.record.__child(index).__node(), &mut path)
            {
                let axis =
                    axis_with(slot, field, carrier).map_or(String::new(), |axis| format!(", axis {axis}"));
                return Some(format!("{}{axis}", path.brief(&self.declaration.name)));
            }
        }
        None
    }

    /// Stops at the first tensor or nested value that carries the name, and leaves `path` there.
    fn stop_at_carrier(
        &self,
        slot: usize,
        field: &FieldDeclaration,
        node: Node<'a>,
        path: &mut Path,
    ) -> Result<(), Node<'a>> {
        let is_carrier = match node {
            Node::Leaf(_) => field.pattern.as_ref().is_some_and(|pattern| pattern.carries(slot)),
            Node::Record(nested) => self.ties_carry(slot, field, nested),
            _ => {
                return node.try_children(Order::ByKey, |step, child| {
                    let depth = path.depth();
                    step.segment().into_iter().for_each(|segment| path.push(segment));
                    self.stop_at_carrier(slot, field, child, path)?;
                    path.truncate(depth);
                    Ok(())
                });
            }
        };
        if is_carrier { Err(node) } else { Ok(()) }
    }

    fn ties_carry(&self, slot: usize, field: &FieldDeclaration, nested: RecordRef<'a>) -> bool {
        let mut ties = field.ties.iter().filter(|tie| tie.outer == Term::Slot(slot));
        ties.any(|tie| self.of_nested(nested).is_ok_and(|inner| inner.size_of(&tie.inner).is_some()))
    }
}

/// The one axis of a tensor that carries a name; a `..` has none.
fn axis_with(slot: usize, field: &FieldDeclaration, target: Node<'_>) -> Option<usize> {
    let (Node::Leaf(leaf), Some(pattern)) = (target, &field.pattern) else { return None };
    let index = pattern.axes.iter().position(|term| *term == Term::Slot(slot))?;
    Some(pattern.axis_of(index, pattern.spare_axes(leaf.dims().len())?))
}

fn conflict(found: String, expected: String, declared: impl Display) -> Error {
    Error::new(ErrorKind::Shape, format_args!("{found}, but {expected}; declared {declared}"))
}

fn show_sizes(sizes: &[usize]) -> String {
    match sizes {
        [size] => size.to_string(),
        _ => TensorShape::of_dims(sizes).to_string(),
    }
}
