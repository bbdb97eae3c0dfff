//! The walk itself: reading a value, describing a type, and building a value.

mod build;
mod custom_batch;
mod dim_map;
mod equal;
mod erased;
mod info;
mod mismatch;
mod node;
mod replace;
mod rewrite;
mod source;

pub use build::{Fields, checked};
pub(crate) use build::{downcast_opaque, wrong_length};
pub use custom_batch::{CustomBatch, CustomBatcher};
pub(crate) use dim_map::{dim_map, dim_map_under};
pub use equal::equal;
pub(crate) use erased::downcast_all;
pub use erased::{AnyLeaf, LeafRef, OwnedLeaf};
pub use info::{Describe, FieldInfo, LeafInfo, RecordInfo, TypeInfo};
pub(crate) use mismatch::{key_mismatch, same_kind};
pub(crate) use node::Step;
pub use node::{Derived, Mapping, Node, Order, Read, RecordRef, Sequence, no_such_child};
pub(crate) use replace::replace_leaves;
pub(crate) use rewrite::{BuiltField, Rewrite, Scope, rewrite};
pub(crate) use source::lost_step;
pub use source::{Source, Start};
