//! The leaves of a spec: dense, ragged and sparse tensors, and shapes.

use std::fmt;

use super::{AnySpec, Dim, Labels, Layout, SpecNode, TensorShape, TensorSpec};
use crate::base::dtype::DType;
use crate::base::path::{OwnedSegment, Path};

/// The spec at one path, as [`leaf_specs`](crate::TypeSpec::leaf_specs) lists them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LeafSpec {
    /// A dense tensor.
    Tensor(TensorSpec),
    /// A [`TensorShape`] field.
    Shape(TensorShape),
    /// A ragged tensor.
    Ragged(RaggedSpec),
    /// A sparse tensor.
    Sparse(SparseSpec),
}

impl fmt::Display for LeafSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(spec) => spec.fmt(f),
            Self::Shape(shape) => shape.fmt(f),
            Self::Ragged(spec) => spec.fmt(f),
            Self::Sparse(spec) => spec.fmt(f),
        }
    }
}

/// The spec of a ragged tensor. Its shape has an unknown size on each ragged axis.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RaggedSpec {
    pub(crate) whole: TensorSpec,
    pub(crate) ragged_rank: Option<usize>,
}

/// The spec of a sparse tensor. Its shape is the dense shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SparseSpec {
    pub(crate) whole: TensorSpec,
}

impl RaggedSpec {
    /// Axes 1 to `ragged_rank` of `shape` are the ragged ones.
    pub fn new(dtype: DType, shape: impl Into<TensorShape>, ragged_rank: usize) -> Self {
        Self {
            whole: TensorSpec::new(dtype, shape),
            ragged_rank: Some(ragged_rank),
        }
    }

    /// The number of ragged axes, or `None` if any will do.
    pub fn ragged_rank(&self) -> Option<usize> {
        self.ragged_rank
    }

    pub(crate) fn to_any(&self) -> AnySpec {
        AnySpec(SpecNode::Leaf(
            Layout::Ragged(self.ragged_rank),
            self.whole.clone(),
        ))
    }
}

impl SparseSpec {
    /// A sparse tensor of this dtype and dense shape.
    pub fn new(dtype: DType, shape: impl Into<TensorShape>) -> Self {
        Self {
            whole: TensorSpec::new(dtype, shape),
        }
    }

    pub(crate) fn to_any(&self) -> AnySpec {
        AnySpec(SpecNode::Leaf(Layout::Sparse, self.whole.clone()))
    }
}

macro_rules! composite_spec {
    ($($spec:ty),*) => {$(
        impl $spec {
            /// The dtype of the values, or `None` if any will do.
            pub fn dtype(&self) -> Option<DType> {
                self.whole.dtype
            }

            /// The shape of the whole tensor.
            pub fn shape(&self) -> &TensorShape {
                &self.whole.shape
            }
        }

        impl fmt::Display for $spec {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_any(), f)
            }
        }

        impl fmt::Debug for $spec {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}
composite_spec!(RaggedSpec, SparseSpec);

impl Layout {
    pub(crate) fn leaf_spec(self, whole: TensorSpec) -> LeafSpec {
        match self {
            Self::Dense => LeafSpec::Tensor(whole),
            Self::Ragged(ragged_rank) => LeafSpec::Ragged(RaggedSpec { whole, ragged_rank }),
            Self::Sparse => LeafSpec::Sparse(SparseSpec { whole }),
        }
    }

    /// The dense tensors that a leaf flattens to, in order, each with its path from the leaf.
    pub(crate) fn parts(self, whole: &TensorSpec) -> Vec<LeafPart> {
        match self {
            Self::Dense => vec![(Vec::new(), whole.clone())],
            Self::Sparse => sparse_parts(whole),
            Self::Ragged(ragged_rank) => ragged_parts(whole, ragged_rank),
        }
    }
}

/// One dense tensor of a leaf, with its path from the leaf.
type LeafPart = (Vec<OwnedSegment>, TensorSpec);

fn part(name: &str, spec: TensorSpec) -> LeafPart {
    (vec![OwnedSegment::field(name)], spec)
}

/// The spec of coordinates or of row splits.
fn indices<const RANK: usize>(sizes: [Option<usize>; RANK]) -> TensorSpec {
    TensorSpec::new(DType::I64, TensorShape::new(sizes).unwrap_or_default())
}

fn sparse_parts(whole: &TensorSpec) -> Vec<LeafPart> {
    let rank = whole.shape.rank();
    let values = TensorSpec::of(whole.dtype, TensorShape::of_dim(Dim::default()));
    vec![
        part("indices", indices([None, rank])),
        part("values", values),
        part("dense_shape", indices([rank])),
    ]
}

fn ragged_parts(whole: &TensorSpec, ragged_rank: Option<usize>) -> Vec<LeafPart> {
    let shape = ragged_rank.and_then(|rank| shape_of_values(&whole.shape, rank));
    let values = TensorSpec::of(whole.dtype, shape.unwrap_or_default());
    let splits = |level: OwnedSegment, len| {
        (
            vec![OwnedSegment::field("row_splits"), level],
            indices([len]),
        )
    };
    let mut parts = vec![part("values", values)];
    let Some(ragged_rank) = ragged_rank else {
        parts.push(splits(OwnedSegment::Every, None));
        return parts;
    };
    // The shape gives the number of rows of the outermost level only.
    let outer_len = whole
        .shape
        .first_size()
        .and_then(|rows| rows.checked_add(1));
    for level in 0..ragged_rank {
        let len = if level == 0 { outer_len } else { None };
        parts.push(splits(OwnedSegment::Index(level), len));
    }
    parts
}

/// The shape of a ragged tensor's values: `[_, 3]` for `[2, _, 3]` with one ragged axis.
fn shape_of_values(whole: &TensorShape, ragged_rank: usize) -> Option<TensorShape> {
    if ragged_rank == 0 {
        return Some(whole.clone());
    }
    let mut axes = whole.middle(ragged_rank + 1, 0)?.axes();
    axes.dims.insert(0, Dim::default());
    axes.rest = axes.rest.map(|position| position + 1);
    Some(axes.finish())
}

impl AnySpec {
    /// Visits each node without children, with its path and whether every value has it.
    pub(crate) fn visit_ends(
        &self,
        path: &mut Path,
        certain: bool,
        each: &mut dyn FnMut(&mut Path, &Self, bool),
    ) {
        let mut childless = true;
        self.for_each_child(|step, child| {
            childless = false;
            path.with(step.segment(), |path| {
                child.visit_ends(path, certain && step.is_certain(), each)
            });
        });
        if childless {
            each(path, self, certain);
        }
    }

    pub(crate) fn list_leaves(&self) -> Vec<(Path, LeafSpec)> {
        let mut leaves = Vec::new();
        self.labelled(Labels::Qualified).visit_ends(
            &mut Path::default(),
            true,
            &mut |path, end, _| {
                let leaf = match end.0.clone() {
                    SpecNode::Leaf(layout, whole) => layout.leaf_spec(whole),
                    SpecNode::Shape(shape) => LeafSpec::Shape(shape),
                    _ => return,
                };
                leaves.push((path.clone(), leaf));
            },
        );
        leaves
    }

    pub(crate) fn list_tensors(&self) -> Vec<TensorSpec> {
        let mut tensors = Vec::new();
        self.labelled(Labels::Qualified).visit_ends(
            &mut Path::default(),
            true,
            &mut |path, end, certain| {
                let SpecNode::Leaf(layout, whole) = &end.0 else {
                    return;
                };
                for (segments, part) in layout.parts(whole) {
                    let optional = part.optional || !certain;
                    let name = path.with(segments, |path| {
                        if path.is_empty() {
                            part.name.clone()
                        } else {
                            path.to_dotted().into()
                        }
                    });
                    tensors.push(TensorSpec {
                        name,
                        optional,
                        ..part
                    });
                }
            },
        );
        tensors
    }
}
