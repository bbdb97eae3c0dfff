//! Reading a value and describing a type, with no knowledge of the Rust type.

mod dim_map;
mod dims;
mod equal;
mod erased;
mod info;
mod mismatch;
mod node;
mod scope;
mod typed_leaf;

pub(crate) use dim_map::dim_map_under;
pub use dims::Dims;
pub use equal::equal;
pub(crate) use erased::not_dense;
pub use erased::{AnyLeaf, LeafRef, OwnedLeaf};
pub use info::{
    CustomBatcher, Describe, FieldInfo, LeafInfo, RecordInfo, TypeInfo, ValueBound, ValueRange,
};
pub(crate) use mismatch::{key_mismatch, same_kind, wrong_length};
pub use node::{Derived, Mapping, Node, Order, Read, RecordRef, Sequence, no_such_child};
pub(crate) use node::{Step, lost_step};
pub(crate) use scope::{AtPath, Below, Scope};
pub use typed_leaf::TypedLeaf;
pub(crate) use typed_leaf::{gather_by_slices, index_by_slice};
