//! The walk over a value, and everything that relates a value to a spec.
//!
//! A [`Field`] does three things: it can be *read* as a [`Node`], it *describes* its type as a
//! [`TypeInfo`], and it is *built* from a [`Source`]. Every operation is a function over those.

mod accept;
mod bindings;
mod containers;
mod custom_batch;
mod declared;
mod equal;
mod erased;
mod exact;
mod handles;
mod infer;
mod info;
mod leaf;
mod maps;
mod markers;
mod node;
mod patterns;
mod source;
mod spec_serde;
mod statics;
mod type_spec;

pub(crate) use accept::{Fit, wrong_shape};
pub use bindings::Bindings;
pub(crate) use containers::wrong_length;
pub use custom_batch::{CustomBatch, CustomBatcher};
pub(crate) use declared::{conform, declared_spec, rerooted};
pub(crate) use equal::nodes_equal;
pub(crate) use erased::downcast_all;
pub use erased::{AnyLeaf, LeafRef, OwnedLeaf};
pub(crate) use exact::exact_spec;
pub use exact::{infer_spec, spec_of};
pub use handles::{Handle, SpecInput, SpecOf, SpecOutput};
pub use info::{Describe, FieldInfo, LeafInfo, RecordInfo, TypeInfo};
pub(crate) use leaf::from_host;
pub use leaf::{Dims, Leaf, build_leaf};
pub use markers::{HasDim, HoldsDType, HoldsTensors, PadValue};
pub(crate) use node::Step;
pub use node::{Derived, Mapping, Node, Order, Read, Record, RecordRef, Sequence};
pub(crate) use patterns::check_record;
pub use source::{Build, BuildEntry, Fields, Source, Start, build_record, checked};
pub(crate) use source::{downcast_opaque, lost_step};
#[cfg(feature = "serde")]
pub use spec_serde::deserialize_spec;
pub use type_spec::{SpecOrValue, TypeSpec};

use crate::error::Result;

/// A type that can be a field of an extension type.
///
/// It is implemented for:
///
/// - leaves: [`Tensor`](crate::Tensor), [`DynTensor`](crate::DynTensor) and any other [`Leaf`];
/// - static values: integers, floats, `bool`, `char`, `String`, `()`, [`DType`](crate::DType) and
///   `PhantomData`;
/// - [`TensorShape`](crate::TensorShape), which is related and batched like a tensor's shape;
/// - `Option`, `Box`, `Arc`, tuples up to 12, arrays, `Vec`, and `BTreeMap` and `HashMap` with string
///   or integer keys;
/// - types that derive [`ExtensionType`](macro@crate::ExtensionType).
///
/// Do not implement it by hand: derive it, or use [`impl_leaf!`](crate::impl_leaf).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an extension type",
    label = "not a tensor, a static value, a container of fields or an extension type",
    note = "derive `ExtensionType` on it, or mark the field `#[extype(opaque)]` to keep it as a static value",
    note = "`Cell`, `RefCell`, `Mutex` and references are not fields: a value could change after its checks"
)]
pub trait Field: Clone + 'static {
    /// The spec of this type: a [`TensorSpec`](crate::TensorSpec) for a leaf, `FooSpec` for a derived
    /// `Foo`, and a [`SpecOf`] for the others.
    type Spec: TypeSpec;

    /// What a spec's constructor takes for this field: the value of a static, else its spec.
    type SpecInput: SpecInput;

    /// What a spec's getter returns for this field: an `Option` of a static (`None` is any value),
    /// else its spec.
    type SpecOutput: SpecOutput;

    #[doc(hidden)]
    fn __node(&self) -> Node<'_>;

    #[doc(hidden)]
    fn __describe() -> TypeInfo;

    #[doc(hidden)]
    fn __build(source: &mut dyn Source) -> Result<Self>;
}

/// A struct or enum that derives [`ExtensionType`](macro@crate::ExtensionType).
pub trait ExtensionType: Field + Derived {
    /// The exact spec of this value: its structure, statics, dtypes and dims.
    fn spec(&self) -> Self::Spec {
        spec_of(self)
    }

    /// The spec that every value of the type fits.
    fn declared_spec() -> Self::Spec {
        Self::Spec::__from_any(declared_spec(Self::__describe()))
    }
}
