//! Everything that generated code names. It is not public API: it changes with the derive.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::{self, Debug, Display};
use std::hash::Hash;
use std::marker::PhantomData;

pub use crate::__serde_for_spec as serde_for_spec;
pub use crate::__serde_for_value as serde_for_value;
use crate::base::dtype::Number;
use crate::base::scalar::{IsDefault, StaticRef, StaticType};
pub use crate::base::text::Name;
#[cfg(feature = "serde")]
pub use crate::field::deserialize_spec;
pub use crate::field::{
    Argument, Call, CustomBatcher, Derived, FieldInfo, FieldPuller, FnAttributes, Handle,
    HasEntries, HasLength, HoldsDType, HoldsNumbers, HoldsTensors, NestedField, Node, PadProbe,
    PadValue, Reach, Read, RecordInfo, Source, SpecInput, SpecOutput, StructCheck, StructNames,
    TypeInfo, TypedLeaf, ValueBound, ValueRange, check_values, checked, classes, equal,
    no_such_child, refuse_twins,
};
use crate::field::{RecordRef, conform, downcast_opaque};
#[cfg(feature = "serde")]
pub use crate::formats::serde::form::{deserialize, serialize};
pub use crate::spec::{
    Axis, DTypeRule, Declaration, FieldDeclaration, Length, Operator, Pattern, Rest, Shared,
    SizeRange, Term, Tie, VariantDeclaration, build_shape,
};
use crate::spec::{RecordSpec, SpecNode};
pub use crate::tree::assertion::{AsField, assert_close};
pub use crate::{
    AnySpec, Complex, DType, ExtensionType, F8E4M3, F8E5M2, Field, Result, TypeSpec, bf16, f16,
};
use crate::{Error, ErrorKind};
#[cfg(feature = "serde")]
pub use serde;

pub type OwnedString = String;
pub type SpecCow<'a> = Cow<'a, AnySpec>;

/// A field marked `opaque`: what [`Field`] is to the others.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an opaque field",
    note = "an opaque field must be `Clone + Eq + Hash + Debug + Send + Sync + 'static`"
)]
// With supertraits, the compiler would report each missing one at each use, and not this message.
pub trait Opaque: Sized {
    fn __node(this: &Self, is_default: IsDefault) -> Node<'_>;

    fn __equals(this: &Self, other: &dyn Any) -> bool;

    fn __build_field<S: Source>(
        fields: &mut FieldPuller<'_, S>,
        index: usize,
        default: Option<fn() -> Self>,
    ) -> Option<Self>;

    /// An argument of a spec's constructor.
    fn __into_spec(this: Self, is_default: IsDefault) -> AnySpec;

    /// The body of a spec's getter.
    fn __from_spec(spec: &AnySpec, index: usize, default: Option<fn() -> Self>) -> Option<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> Opaque for T {
    #[inline]
    fn __node(this: &Self, is_default: IsDefault) -> Node<'_> {
        Node::Static(StaticType::Opaque, StaticRef::Opaque(this, is_default))
    }

    fn __equals(this: &Self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(this)
    }

    fn __build_field<S: Source>(
        fields: &mut FieldPuller<'_, S>,
        index: usize,
        default: Option<fn() -> Self>,
    ) -> Option<Self> {
        fields.opaque(index, default)
    }

    fn __into_spec(this: Self, is_default: IsDefault) -> AnySpec {
        crate::field::exact_spec(<Self as Opaque>::__node(&this, is_default))
    }

    fn __from_spec(spec: &AnySpec, index: usize, default: Option<fn() -> Self>) -> Option<Self> {
        let SpecNode::Static(_, Some(value)) = spec.field(index).0 else {
            return None;
        };
        downcast_opaque(value.as_ref()).or_else(|| Some(default?()))
    }
}

/// `Probe::<T>::REACH` is this type's constant where `T` is a `Field`, and else that of [`NoField`].
pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: Field> Probe<T> {
    pub const REACH: Reach = T::__REACH_3;
}

pub trait NoField {
    const REACH: Reach = Reach::Unknown;
}

impl<T: ?Sized> NoField for Probe<T> {}

/// Fails the build with a message of the macro's.
#[track_caller]
pub const fn require(holds: bool, message: &'static str) {
    assert!(holds, "{}", message);
}

/// Fails the build for a range between constants that holds no size.
#[track_caller]
pub const fn assert_not_empty(start: usize, end: usize, is_inclusive: bool) {
    assert!(
        start < end || (is_inclusive && start == end),
        "this range is empty; put the smaller bound first, and write `..=` to include the end"
    );
}

/// The value of a `{self...}` size.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a size", label = "expected an integer")]
pub trait OwnSize {
    /// `None` if it is negative or too large.
    fn size(&self) -> Option<usize>;
}

macro_rules! own_sizes {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl OwnSize for $integer {
            #[inline]
            fn size(&self) -> Option<usize> {
                usize::try_from(*self).ok()
            }
        }
    )*};
}
own_sizes!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

// Getters return references.
#[diagnostic::do_not_recommend]
impl<T: OwnSize> OwnSize for &T {
    #[inline]
    fn size(&self) -> Option<usize> {
        T::size(self)
    }
}

/// The value of a bound of `values`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bound of `values`",
    label = "expected a number"
)]
pub trait IntoBound {
    fn bound(&self) -> ValueBound;
}

macro_rules! bounds {
    ($($($ty:ty),* => |$value:ident| $number:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl IntoBound for $ty {
            #[inline]
            fn bound(&self) -> ValueBound {
                let $value = *self;
                ValueBound::Number($number)
            }
        }
    )*)*};
}
bounds! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize => |value| Number::Int(value as _);
    f16, bf16, f32 => |value| Number::real(value.into());
    f64 => |value| Number::real(value);
}

#[diagnostic::do_not_recommend]
impl<T: IntoBound> IntoBound for &T {
    #[inline]
    fn bound(&self) -> ValueBound {
        T::bound(self)
    }
}

/// What a checked function returns.
#[diagnostic::on_unimplemented(
    message = "a checked function cannot return `{Self}`",
    label = "expected a `Result` whose error is `From<extype::Error>`",
    note = "a failed check is returned as an error; return `extype::Result<..>`, or give your error a `From` impl"
)]
pub trait CheckedReturn {
    type Value;

    fn failed(error: Error) -> Self;

    fn value(&self) -> Option<&Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<T, E: From<Error>> CheckedReturn for Result<T, E> {
    type Value = T;

    #[cold]
    fn failed(error: Error) -> Self {
        Err(error.into())
    }

    #[inline]
    fn value(&self) -> Option<&T> {
        self.as_ref().ok()
    }
}

/// Runs the body of a checked function. As an `FnOnce`, it may return what it borrows from an argument.
#[inline(always)]
pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// The body of the derived `Read::__node`.
#[inline]
pub fn record_node<T: Derived>(value: &T, variant: usize) -> Node<'_> {
    Node::Record(RecordRef {
        value,
        info: T::__info(),
        variant,
    })
}

/// A record seen as its `opaque` field at `INDEX`.
#[repr(transparent)]
struct OpaqueField<T, const INDEX: usize>(T);

impl<T: Derived, const INDEX: usize> Read for OpaqueField<T, INDEX> {
    fn __node(&self) -> Node<'_> {
        self.0.__opaque(INDEX)
    }
}

/// The body of the derived `Read::__child`, for an `opaque` field.
#[inline]
pub fn opaque_field<T: Derived, const INDEX: usize>(owner: &T) -> &dyn Read {
    // SAFETY: the wrapper is transparent, and the reference keeps its lifetime.
    unsafe { &*std::ptr::from_ref(owner).cast::<OpaqueField<T, INDEX>>() }
}

/// Clones by way of `Field`, so that a missing `Clone` is not reported again for each setter.
#[inline]
pub fn cloned<T: Field>(value: &T) -> T {
    value.clone()
}

/// Calls a `validate` function. Its error may borrow from the value.
#[inline]
pub fn validated<'a, T, E: Display>(
    value: &'a T,
    validate: fn(&'a T) -> Result<(), E>,
) -> Result<()> {
    validate(value).map_err(|error| Error::new(ErrorKind::Validation, error))
}

/// The body of `FooSpec::new` and of each variant's constructor.
pub fn new_spec<T: Field + Derived, const N: usize>(
    variant: usize,
    fields: [AnySpec; N],
) -> Result<T::Spec> {
    let record = RecordSpec::single(
        Shared::Static(&T::__info().declaration),
        variant,
        fields.into(),
    );
    conform(&AnySpec(SpecNode::Record(record)), T::__describe()).map(T::Spec::__from_any)
}

/// The body of a spec's getter.
pub fn field_spec<S: SpecOutput>(spec: &AnySpec, index: usize, describe: fn() -> TypeInfo) -> S {
    S::from_spec(crate::field::rerooted(&spec.field(index), describe()))
}

/// The body of a spec's `Debug` and `Display`.
pub fn fmt_spec(spec: &AnySpec, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    Display::fmt(spec, f)
}

#[cfg(test)]
mod tests {
    use crate::{ExtensionType, Tensor, TypeSpec};

    #[test]
    fn the_derive_works_inside_this_crate() {
        #[derive(Clone, ExtensionType)]
        struct Row(#[extype(shape = [2])] Tensor<i32>);

        assert!(Row::declared_spec().accepts(&Row::new(Tensor::from([1, 2])).unwrap()));
        assert!(Row::new(Tensor::from([1])).is_err());
    }
}
