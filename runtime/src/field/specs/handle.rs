//! How the specs of fields go in and out of a typed spec.

use std::borrow::Cow;

use crate::spec::AnySpec;

/// A wrapper of an [`AnySpec`]. It is hidden, which seals [`TypeSpec`](crate::TypeSpec).
///
/// `SpecOf<T>` has it for any `T`. So where a field is a `Vec` of an unsupported type, its spec's
/// constructor and getter give no errors of their own.
#[doc(hidden)]
pub trait Handle: Sized {
    fn __as_any(&self) -> Cow<'_, AnySpec>;

    /// Wraps a spec that is known to describe the right type.
    fn __from_any(spec: AnySpec) -> Self;
}

/// An argument of a spec's constructor.
#[doc(hidden)]
pub trait SpecInput {
    fn into_spec(self) -> AnySpec;
}

/// The result of a spec's getter.
#[doc(hidden)]
pub trait SpecOutput {
    fn from_spec(spec: AnySpec) -> Self;
}

impl<S: Handle> SpecInput for S {
    fn into_spec(self) -> AnySpec {
        self.__as_any().into_owned()
    }
}

impl<S: Handle> SpecOutput for S {
    fn from_spec(spec: AnySpec) -> Self {
        Self::__from_any(spec)
    }
}
