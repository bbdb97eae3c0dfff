//! An open array under its lock, and the rules for writing to it.

use foldhash::HashSet;

use super::slots::{PagedSlots, SlotContent};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{Field, Fit, Node, declared_spec, exact_spec};
use crate::spec::{AnySpec, Layout, SpecNode};
use crate::tensor::{check_index, wrong_dtype};

pub(super) struct ArrayState<T> {
    pub(super) size: usize,
    pub(super) dynamic_size: bool,
    /// `None` if any `T` will do.
    pub(super) element: Option<AnySpec>,
    /// Whether the next write fixes `element`.
    pub(super) learns_element: bool,
    pub(super) slots: PagedSlots<T>,
}

impl<T: Field> ArrayState<T> {
    pub(super) fn element_spec(&self) -> AnySpec {
        self.element
            .clone()
            .unwrap_or_else(|| declared_spec(T::__describe()))
    }

    /// Whether a write to `index` is within the array, once it has grown.
    #[inline]
    pub(super) fn check_writable(&self, index: usize) -> Result<()> {
        check_index(
            index,
            if self.dynamic_size {
                usize::MAX
            } else {
                self.size
            },
        )
    }

    /// A batch of no rows has no element to check, but it has a dtype.
    pub(super) fn check_dtype(&self, batch: &T) -> Result<()> {
        if let (Some(AnySpec(SpecNode::Leaf(_, element))), Node::Leaf(leaf)) =
            (&self.element, batch.__node())
            && let Some(dtype) = element.dtype.filter(|&dtype| dtype != leaf.dtype())
        {
            return Err(wrong_dtype(dtype, leaf.dtype()));
        }
        Ok(())
    }

    #[inline]
    fn check_write(&mut self, index: usize, value: &T) -> Result<()> {
        if let Some(element) = &self.element {
            check_element(element, value.__node())?;
        }
        match self.slots.get(index) {
            SlotContent::Unwritten => Ok(()),
            SlotContent::Held(..) => Err(occupied("that was written before")),
            SlotContent::Zeros | SlotContent::Cleared => Err(occupied("that was read before")),
        }
    }

    #[inline]
    fn put(&mut self, index: usize, value: T) {
        if self.learns_element {
            self.element = Some(exact_spec(value.__node()));
            self.learns_element = false;
        }
        self.slots.put(index, value);
        self.size = self.size.max(index + 1);
    }

    #[inline]
    pub(super) fn write(&mut self, index: usize, value: T) -> Result<()> {
        self.check_writable(index)?;
        self.check_write(index, &value).map_err(at_slot(index))?;
        self.put(index, value);
        Ok(())
    }

    /// Writes each value to its index, or none of them. The indices are known to be in range.
    pub(super) fn write_all(&mut self, indices: impl Indices, values: Vec<T>) -> Result<()> {
        let learned = values
            .first()
            .filter(|_| self.learns_element)
            .map(|first| exact_spec(first.__node()));
        let mut repeats = Repeats::among(indices.clone());
        for (index, value) in indices.clone().zip(&values) {
            if let Some(learned) = &learned {
                check_element(learned, value.__node()).map_err(at_slot(index))?;
            }
            self.check_write(index, value).map_err(at_slot(index))?;
            if repeats.saw(index) {
                return Err(at_slot(index)(occupied("that is listed twice")));
            }
        }
        for (index, value) in indices.zip(values) {
            self.put(index, value);
        }
        Ok(())
    }

    /// Whether a split into this many parts fills the array, once it has grown.
    pub(super) fn check_parts(&self, parts: usize) -> Result<()> {
        if parts < self.size || (parts > self.size && !self.dynamic_size) {
            bail!(
                Invalid,
                "expected a length for each of the {} slots, found {parts}",
                self.size
            );
        }
        Ok(())
    }
}

#[inline]
fn check_element(element: &AnySpec, value: Node<'_>) -> Result<()> {
    let fits = match (&element.0, value) {
        // A lone tensor is the usual element, and needs no walk.
        (SpecNode::Leaf(Layout::Dense, spec), Node::Leaf(leaf)) if !spec.shape.has_names() => {
            spec.dtype.is_none_or(|dtype| dtype == leaf.dtype())
                && leaf.with_dims(|dims| spec.shape.admits(dims))
        }
        _ => element.admits(value, Fit::Certain),
    };
    if fits {
        Ok(())
    } else {
        element.check_node(value).map(drop)
    }
}

#[cold]
fn occupied(why: &str) -> Error {
    Error::mismatch(
        ErrorKind::Occupied,
        "an unwritten slot",
        format_args!("one {why}"),
    )
}

pub(super) fn at_slot(index: usize) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("slot {index}"))
}

/// The slots that one call touches: a range, or a list.
pub(super) trait Indices: ExactSizeIterator<Item = usize> + Clone {}

impl<I: ExactSizeIterator<Item = usize> + Clone> Indices for I {}

/// Finds an index that comes twice. Ascending ones, the usual case, need no set.
pub(super) struct Repeats(Option<HashSet<usize>>);

impl Repeats {
    pub(super) fn among(indices: impl Indices) -> Self {
        Self((!indices.is_sorted_by(|a, b| a < b)).then(HashSet::default))
    }

    #[inline]
    pub(super) fn saw(&mut self, index: usize) -> bool {
        self.0.as_mut().is_some_and(|seen| !seen.insert(index))
    }
}
