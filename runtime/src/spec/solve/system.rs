//! The variables and rules of one spec.

use crate::base::error::Error;
use crate::base::text::Name;
use crate::spec::{Declaration, Length, Pattern, TensorShape, Term};

/// Which declared names go on the axes that stay unknown.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Labels {
    #[default]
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
pub(super) type Region = usize;

/// One dim name in one place.
pub(super) struct Variable {
    /// Of one axis, or of all that a `..` covers.
    pub(super) known: TensorShape,
    /// The length of a `Vec` that has it as its `len`.
    pub(super) count: Option<usize>,
    pub(super) region: Region,
    pub(super) label: Option<Name>,
}

/// One value of a declared type.
pub(super) struct RecordScope<'a> {
    pub(super) declaration: &'a Declaration,
    /// By slot.
    pub(super) variables: Vec<usize>,
    /// The size and the label of each `{self...}`.
    pub(super) own: Vec<(Option<usize>, Option<Name>)>,
}

pub(super) enum RuleAxis<'a> {
    Any,
    Variable(usize),
    /// A constant or arithmetic, in a scope.
    Term(&'a Term, usize),
}

/// What one leaf must fit.
pub(super) struct LeafRule<'a> {
    pub(super) node: NodeNumber,
    pub(super) leaf: usize,
    pub(super) region: Region,
    pub(super) axes: Vec<RuleAxis<'a>>,
    /// The position of the `..`, and its variable.
    pub(super) rest: Option<(usize, Option<usize>)>,
    /// With its scope; `None` for the leaf's own hand-written names.
    pub(super) declared: Option<(&'a Pattern, usize)>,
}

/// A sequence or a map of known length, and its `len`.
pub(super) struct LengthRule<'a> {
    pub(super) node: NodeNumber,
    pub(super) region: Region,
    pub(super) count: usize,
    pub(super) declared: &'a Length,
    pub(super) scope: usize,
}

/// The position of a node in the spec, where each comes before its children.
pub(super) type NodeNumber = usize;

/// The node that no value can fit, and why.
pub(super) type Conflict = (NodeNumber, Error);

#[derive(Default)]
pub(super) struct System<'a> {
    pub(super) labels: Labels,
    /// In the order of the tree.
    pub(super) leaves: Vec<TensorShape>,
    pub(super) variables: Vec<Variable>,
    pub(super) scopes: Vec<RecordScope<'a>>,
    pub(super) rules: Vec<LeafRule<'a>>,
    pub(super) lengths: Vec<LengthRule<'a>>,
    /// A variable, and the term and scope that a tie gives it.
    pub(super) ties: Vec<(usize, &'a Term, usize)>,
}
