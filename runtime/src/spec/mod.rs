//! Specs and their rules. Each rule is written once, on [`AnySpec`].

mod any;
mod axis;
mod batching;
mod declaration;
mod dims;
mod display;
#[cfg(any(feature = "arrow", feature = "ort"))]
mod foreign_names;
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
mod written;

pub use any::{AnySpec, Layout};
pub(crate) use any::{MAX_NESTING, MapSpec, RecordSpec, SpecEntry, SpecNode, SpecStep};
pub use axis::{Axis, build_shape};
pub use declaration::{DTypeRule, Declaration, FieldDeclaration, Tie, VariantDeclaration};
pub(crate) use dims::{
    BATCH, DimCursor, DimMap, RecordType, Relation, TypeNode, TypeTree, map_as_dim,
};
pub(crate) use join::Join;
pub use leaves::{LeafSpec, RaggedSpec, SparseSpec};
pub use pattern::{Length, Pattern, Rest};

#[cfg(any(feature = "arrow", feature = "ort"))]
pub(crate) use foreign_names::misplaced_name;
pub use shape::TensorShape;
pub(crate) use shape::{Axes, Dim, RAGGED, axis_around};
pub use shared::Shared;
pub(crate) use solve::Labels;
#[cfg(feature = "safetensors")]
pub(crate) use stored::StoredSpec;
pub use tensor_spec::{DYNAMIC_DIM, TensorSpec};
pub(crate) use term::{Lookup, Solution, Unevaluated};
pub use term::{Operator, SizeRange, Term};
