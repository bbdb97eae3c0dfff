//! Telling which values can share a padded batch.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::padding::known_dims;
use super::rules::PadRules;
use crate::base::dtype::DType;
use crate::base::scalar::{Key, OwnedStatic};
use crate::field::{LeafRef, Node, Scope};
use crate::spec::{DimCursor, Layout, TensorShape};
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
    Static(OwnedStatic),
    Shape(TensorShape),
    Tensor(Layout, DType),
    Shared(SameBits),
}

#[derive(Clone)]
struct SameBits(DynTensor);

impl PartialEq for SameBits {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_identical_to(&other.0)
    }
}

impl Eq for SameBits {}

impl Hash for SameBits {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_bytes().hash(hasher);
    }
}

struct FactFinder<'a> {
    rules: &'a PadRules,
    facts: Vec<Fact>,
    /// Whether some pattern shows that the value is a batch, and not an item.
    is_batch: bool,
}

impl GroupKey {
    pub(super) fn of(value: Node<'_>, root: DimCursor<'static>, rules: &PadRules) -> Self {
        let mut collector = FactFinder {
            rules,
            facts: Vec::new(),
            is_batch: false,
        };
        collector.visit(value, root);
        let FactFinder {
            mut facts,
            is_batch,
            ..
        } = collector;
        facts.retain(|fact| !(is_batch && matches!(fact, Fact::FirstSize(_))));
        Self(facts)
    }
}

impl FactFinder<'_> {
    fn visit(&mut self, node: Node<'_>, at: DimCursor<'static>) {
        match node {
            Node::Leaf(leaf) => self.visit_leaf(leaf, at),
            Node::Static(_, value) => self.facts.push(Fact::Static(value.into_owned())),
            Node::Shape(shape) => match known_dims(shape).filter(|_| !at.is_whole()) {
                Some(dims) => self.visit_dims(dims, at),
                None => self.facts.push(Fact::Shape(shape.clone())),
            },
            Node::Record(record) if record.info.batcher.is_some() && !at.is_whole() => return,
            Node::Sequence(_) if at.has_entries() => return,
            Node::Record(record) => self.facts.push(Fact::Count(record.variant)),
            Node::Sequence(items) => self.facts.push(Fact::Count(items.count())),
            Node::Option(inner) => self.facts.push(Fact::Count(inner.is_some().into())),
            Node::Map(map) => {
                self.facts.push(Fact::Count(map.count()));
                self.facts.extend(
                    map.entries()
                        .into_iter()
                        .map(|(key, _)| Fact::Key(key.to_key())),
                );
            }
        }
        node.for_each_child(|step, child| self.visit(child, at.enter(step)));
    }

    fn visit_leaf(&mut self, leaf: LeafRef<'_>, at: DimCursor<'static>) {
        self.facts.push(Fact::Tensor(leaf.layout(), leaf.dtype()));
        if at.is_whole() {
            // A tensor that cannot be read fails when it is joined.
            let parts = leaf.parts().unwrap_or_default();
            return self
                .facts
                .extend(parts.into_iter().map(|part| Fact::Shared(SameBits(part))));
        }
        match leaf.layout() {
            // Ragged tensors may differ in their number of rows, and are not padded.
            Layout::Ragged(_) => self
                .facts
                .extend(leaf.dims().iter().skip(1).map(|&size| Fact::Size(size))),
            _ => self.visit_dims(&leaf.dims(), at),
        }
    }

    fn visit_dims(&mut self, dims: &[usize], at: DimCursor<'static>) {
        let rank = dims.len();
        self.facts.push(Fact::Count(rank));
        let row_axis = at
            .row_axis(rank)
            .ok()
            .flatten()
            .filter(|_| at.has_rows_by_pattern());
        self.is_batch |= row_axis.is_some();
        // Rules that cannot apply fail when the values are joined.
        let pads = self.rules.for_axes(at, rank, row_axis).unwrap_or_default();
        for axis in (0..pads.len()).filter(|&axis| pads[axis].is_none() && Some(axis) != row_axis) {
            let may_be_rows = axis == 0 && !at.has_rows_by_pattern();
            self.facts.push(if may_be_rows {
                Fact::FirstSize(dims[0])
            } else {
                Fact::Size(dims[axis])
            });
        }
    }
}

impl fmt::Debug for GroupKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupKey").finish_non_exhaustive()
    }
}
