//! Works out what a spec's dim names and declared patterns imply for its leaves.
//!
//! With `ids` and `mask` both declared `[batch @ .., seq]`, the leaves `[2, _]` and `[..]` become
//! `[2, seq]` twice, and the leaves `[3]` and `[4]` are a contradiction.
//!
//! `collect` turns each name into a variable and each pattern into a rule; `narrow` passes sizes
//! between leaves and variables until nothing changes; the leaves are then written back.

mod collect;
mod narrow;

use super::{AnySpec, Declaration, Pattern, SpecNode, TensorShape, TensorSpec, Term};
use crate::error::{Error, Result};
use crate::text::Name;

/// Which declared names go on the axes that stay unknown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Labels {
    None,
    /// Each as its type spells it, for people to read.
    Local,
    /// Those of the outermost type only; a nested type keeps its own in its declaration.
    Root,
    /// Nested ones after their path, as in `layers.0.seq`.
    Qualified,
    /// Those that are one size in a whole value, spelled so that no two clash.
    Unique,
}

/// A part of a value that is present or absent as a whole. 0 is the part that is always there.
///
/// A leaf that may be absent says nothing certain about the rest, so it teaches only the variables of
/// its own region.
type Region = usize;

/// One dim name in one place.
struct Variable {
    /// Of one axis, or of all that a `..` covers.
    known: TensorShape,
    region: Region,
    label: Option<Name>,
}

/// One value of a declared type.
struct Scope<'a> {
    declaration: &'a Declaration,
    /// By slot.
    variables: Vec<usize>,
    /// The size and the label of each `{self...}`.
    own: Vec<(Option<usize>, Option<Name>)>,
}

enum Axis<'a> {
    Any,
    Variable(usize),
    /// A constant or arithmetic, in a scope.
    Term(&'a Term, usize),
}

/// What one leaf must fit.
struct Rule<'a> {
    leaf: usize,
    region: Region,
    axes: Vec<Axis<'a>>,
    /// The position of the `..`, and its variable.
    rest: Option<(usize, Option<usize>)>,
    /// `None` for the leaf's own hand-written names.
    declared: Option<(&'a Pattern, &'a Declaration)>,
}

#[derive(Default)]
struct System<'a> {
    /// Whether axes with one label must certainly be one size.
    exact_labels: bool,
    /// In the order of the tree.
    leaves: Vec<TensorShape>,
    variables: Vec<Variable>,
    scopes: Vec<Scope<'a>>,
    rules: Vec<Rule<'a>>,
    /// A variable, and the term and scope that a tie gives it.
    ties: Vec<(usize, &'a Term, usize)>,
}

impl AnySpec {
    /// The same set of values, with all that is implied written on the leaves.
    ///
    /// It fails only if no value fits.
    pub(crate) fn solved(&self, labels: Labels) -> Result<Self> {
        let mut system = System::collect(self, labels);
        if system.rules.is_empty() {
            return Ok(self.clone());
        }
        let mut conflict = system.narrow(|region| region == 0).err();
        system.label();
        self.write_back(&mut system.leaves.into_iter().enumerate(), &mut conflict)
    }

    /// [`solved`](Self::solved) for those who cannot fail: a contradictory spec stays as written.
    pub(crate) fn labelled(&self, labels: Labels) -> Self {
        self.solved(labels).unwrap_or_else(|_| self.clone())
    }

    /// Fails if no value fits, or if some optional part could never be present.
    pub(crate) fn check_feasible(&self) -> Result<()> {
        let mut system = System::collect(self, Labels::None);
        match system.narrow(|_| true) {
            Ok(()) => Ok(()),
            Err(conflict) => {
                self.write_back(&mut system.leaves.into_iter().enumerate(), &mut Some(conflict)).map(drop)
            }
        }
    }

    /// The spec of a struct's field, with the struct's names on it.
    pub(crate) fn field(&self, index: usize) -> Self {
        match self.labelled(Labels::Root).0 {
            SpecNode::Record(record) if record.variants.len() == 1 => record.variants[0].1[index].clone(),
            other => Self(other),
        }
    }

    /// Replaces the leaves' shapes in order. On reaching the leaf of `conflict` it fails, with the path.
    fn write_back(
        &self,
        shapes: &mut dyn Iterator<Item = (usize, TensorShape)>,
        conflict: &mut Option<(usize, Error)>,
    ) -> Result<Self> {
        let SpecNode::Leaf(layout, spec) = &self.0 else {
            return self.map_children(|_, child| child.write_back(shapes, conflict));
        };
        let (index, shape) = shapes.next().unwrap_or_default();
        match conflict.take_if(|(leaf, _)| *leaf == index) {
            Some((_, error)) => Err(error),
            None => Ok(Self(SpecNode::Leaf(*layout, TensorSpec { shape, ..spec.clone() }))),
        }
    }
}
