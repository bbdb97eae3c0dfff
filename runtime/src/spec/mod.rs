//! Specs and their rules. Each rule is written once, on [`AnySpec`].

mod any;
mod batching;
mod declaration;
mod dims;
mod display;
mod join;
mod leaves;
mod meet;
mod pattern;

mod shape;
mod shape_rules;
mod shared;
mod solve;
#[cfg(feature = "serde")]
mod stored;
mod subtype;
mod tensor_spec;
mod term;

pub use any::AnySpec;
pub(crate) use any::{Entry, MapSpec, RecordSpec, SpecNode, SpecStep};
pub use declaration::{DTypeRule, Declaration, FieldDeclaration, Tie, Variant};
pub(crate) use dims::{
    BATCH, DimCursor, DimMap, RecordType, Relation, TypeNode, TypeTree, map_as_dim,
};
pub(crate) use join::Join;
pub use leaves::{Layout, LeafSpec, RaggedSpec, SparseSpec};
pub use pattern::{Length, Pattern, Rest};

pub(crate) use shape::{Axes, Dim, RAGGED, axis_around};
pub use shape::{ShapePart, TensorShape, build_shape};
pub use shared::Shared;
pub(crate) use solve::Labels;
#[cfg(feature = "safetensors")]
pub(crate) use stored::StoredSpec;
pub use tensor_spec::{DYNAMIC_DIM, TensorSpec};
pub(crate) use term::{Lookup, Solution, Unevaluated};
pub use term::{Operator, SizeRange, Term};

/// The most levels that a spec or a value read from outside has.
pub(crate) const MAX_NESTING: usize = 128;
