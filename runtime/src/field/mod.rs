//! The walk over a value, and everything that relates a value to a spec.
//!
//! A [`Field`] does three things: it can be *read* as a [`Node`], it *describes* its type as a
//! [`TypeInfo`], and it is *built* from a [`Source`]. Every operation is a function over those.

mod check;
mod doubts;
mod impls;
mod specs;
mod walk;

pub use check::*;
pub use doubts::*;
pub use impls::*;
pub use specs::*;
pub use walk::*;

use crate::base::error::Result;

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
    const __REACH_0: Reach = Reach::Nothing;
    #[doc(hidden)]
    const __REACH_1: Reach = Self::__REACH_0;
    #[doc(hidden)]
    const __REACH_2: Reach = Self::__REACH_1;
    #[doc(hidden)]
    const __REACH_3: Reach = Self::__REACH_2;

    /// The value with its type erased. A pointer gives what it holds.
    #[doc(hidden)]
    fn __erased(&self) -> &dyn Read;

    #[doc(hidden)]
    #[inline]
    fn __node(&self) -> Node<'_> {
        self.__erased().__node()
    }

    #[doc(hidden)]
    fn __describe() -> TypeInfo;

    #[doc(hidden)]
    fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self>;

    /// [`Fields::get`] for the derive, where a bound would report an unsupported type a second time.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn __build_field<S: Source>(
        fields: &mut Fields<'_, S>,
        index: usize,
        default: Option<fn() -> Self>,
    ) -> Option<Self> {
        fields.get(index, default)
    }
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
