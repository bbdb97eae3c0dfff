//! Telling which values can share a padded batch.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::place::Place;
use super::rules::Pad;
use crate::dtype::DType;
use crate::field::{LeafRef, Node, Scope, TypeInfo};
use crate::scalar::{Key, Static};
use crate::spec::{Layout, RowScope, TensorShape};
use crate::tensor::DynTensor;

/// What [`Padder::group_key`](crate::Padder::group_key) gives. Values with equal keys can share a batch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GroupKey(Vec<Fact>);

/// One thing that the values of a batch must agree on.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Fact {
    /// A variant, a length or a rank.
    Count(usize),
    Size(usize),
    /// The size of axis 0, where no pattern says whether that is the rows.
    FirstSize(usize),
    Key(Key),
    Static(Static),
    Shape(TensorShape),
    Tensor(Layout, DType),
    Shared(Elements),
}

#[derive(Clone)]
struct Elements(DynTensor);

impl PartialEq for Elements {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_identical_to(&other.0)
    }
}

impl Eq for Elements {}

impl Hash for Elements {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_bytes().hash(hasher);
    }
}

struct Collector<'a> {
    /// Empty if every axis is padded.
    pads: &'a [(String, Pad)],
    facts: Vec<Fact>,
    /// Whether some pattern shows that the value is a batch, and not an item.
    is_batch: bool,
}

impl GroupKey {
    pub(super) fn of(value: Node<'_>, info: TypeInfo, pads: &[(String, Pad)]) -> Self {
        let mut collector = Collector { pads, facts: Vec::new(), is_batch: false };
        collector.visit(value, &Place::root(info));
        let Collector { mut facts, is_batch, .. } = collector;
        facts.retain(|fact| !(is_batch && matches!(fact, Fact::FirstSize(_))));
        Self(facts)
    }
}

impl Collector<'_> {
    fn visit(&mut self, node: Node<'_>, place: &Place) {
        let rows = place.declared.rows;
        match node {
            Node::Leaf(leaf) => self.visit_leaf(leaf, place),
            Node::Static(_, value) => self.facts.push(Fact::Static(value.to_static())),
            Node::Shape(shape) => {
                match shape.as_fully_defined().filter(|_| !shape.has_names() && !rows.is_whole()) {
                    Some(dims) => self.visit_dims(dims, place),
                    None => self.facts.push(Fact::Shape(shape.clone())),
                }
            }
            Node::Record(record) if record.info.batcher.is_some() && !rows.is_whole() => return,
            Node::Sequence(_) if matches!(rows, RowScope::Entries) => return,
            Node::Record(record) => self.facts.push(Fact::Count(record.variant)),
            Node::Sequence(items) => self.facts.push(Fact::Count(items.count())),
            Node::Option(inner) => self.facts.push(Fact::Count(inner.is_some().into())),
            Node::Map(map) => {
                self.facts.push(Fact::Count(map.count()));
                self.facts.extend(map.entries().into_iter().map(|(key, _)| Fact::Key(key.to_key())));
            }
        }
        node.for_each_child(|step, child| self.visit(child, &place.enter(step)));
    }

    fn visit_leaf(&mut self, leaf: LeafRef<'_>, place: &Place) {
        self.facts.push(Fact::Tensor(leaf.layout(), leaf.dtype()));
        if place.declared.rows.is_whole() {
            // A tensor that cannot be read fails when it is joined.
            let parts = leaf.parts().unwrap_or_default();
            return self.facts.extend(parts.into_iter().map(|part| Fact::Shared(Elements(part))));
        }
        match leaf.layout() {
            // Ragged tensors may differ in their number of rows, and are not padded.
            Layout::Ragged(_) => self.facts.extend(leaf.dims().iter().skip(1).map(|&size| Fact::Size(size))),
            _ => self.visit_dims(&leaf.dims(), place),
        }
    }

    fn visit_dims(&mut self, dims: &[usize], place: &Place) {
        let rank = dims.len();
        self.facts.push(Fact::Count(rank));
        let row_axis = rows_by_pattern(place, rank);
        self.is_batch |= row_axis.is_some();
        let is_named = |axis| {
            self.pads.iter().any(|(name, _)| place.axes_of(name, rank).is_ok_and(|axes| axes.contains(&axis)))
        };
        for axis in
            (0..rank).filter(|&axis| !self.pads.is_empty() && !is_named(axis) && Some(axis) != row_axis)
        {
            let may_be_rows = axis == 0 && !place.declared.rows.is_by_name();
            self.facts.push(if may_be_rows { Fact::FirstSize(dims[0]) } else { Fact::Size(dims[axis]) });
        }
    }
}

/// The axis that is the rows, if the pattern shows that the tensor has one.
fn rows_by_pattern(place: &Place, rank: usize) -> Option<usize> {
    let (pattern, _) = place.declared.pattern?;
    if place.declared.rows.is_by_name() {
        return place.declared.rows.axis(rank).ok()?;
    }
    // Without a `..`, the tensor cannot be stacked, so it is only ever joined as a batch.
    let has_rows = pattern.rest.is_none_or(|group| group.position == 0 && rank > pattern.axes.len());
    (has_rows && rank > 0).then_some(0)
}

impl fmt::Debug for GroupKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupKey").finish_non_exhaustive()
    }
}
