//! Traits that let the compiler judge attributes: a derive sees only how a type is spelled.
//!
//! Generated code names a trait's `HOLDS` to require it, which gives a shorter error than a bound does. Its type
//! lets a checked function leave `Self` to inference.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::Arc;

use half::{bf16, f16};

use crate::base::dtype::{F8E4M3, F8E5M2};
use crate::base::scalar::{Integer, OwnedStatic, StaticRef};

/// A leaf, or a container of leaves: what `shape` and `pad` reach.
#[diagnostic::on_unimplemented(
    message = "`shape` and `pad` apply to tensors, and `{Self}` is not one",
    label = "not a tensor or a container of tensors",
    note = "numbers that have a shape go in a `Tensor`; to constrain a nested extension type, tie its dim names with `dims(..)`"
)]
#[doc(hidden)]
pub trait HoldsTensors {
    const HOLDS: PhantomData<Self> = PhantomData;
}

/// A leaf that can have elements of type `E`, or a container of such: what `dtype` reaches.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold `{E}` elements",
    label = "this dtype does not fit the field's type",
    note = "`dtype` is for leaves whose dtype is known at run time, such as `DynTensor`; remove it here"
)]
#[doc(hidden)]
pub trait HoldsDType<E> {
    const HOLDS: PhantomData<Self> = PhantomData;
}

/// `dtype = float` and `dtype = int`, where [`HoldsDType`] takes an element type.
#[doc(hidden)]
#[expect(
    non_camel_case_types,
    reason = "a compile error shows the name, so it is spelled as the attribute is"
)]
pub mod classes {
    pub enum float {}
    pub enum int {}
}

/// Implements the markers for a leaf type of ours that has a parameter for its elements.
///
/// None asks for `T: Element`. `Field` reports a wrong element, and must be alone in that.
macro_rules! typed_leaf_markers {
    ([$($generics:tt)*] $leaf:ty) => {
        #[diagnostic::do_not_recommend]
        impl<T, $($generics)*> $crate::field::HoldsTensors for $leaf {}
        #[diagnostic::do_not_recommend]
        impl<T, $($generics)*> $crate::field::HoldsDType<T> for $leaf {}
        #[diagnostic::do_not_recommend]
        impl<T: $crate::field::FloatElement, $($generics)*> $crate::field::HoldsDType<$crate::field::classes::float> for $leaf {}
        #[diagnostic::do_not_recommend]
        impl<T: $crate::field::IntElement, $($generics)*> $crate::field::HoldsDType<$crate::field::classes::int> for $leaf {}
        #[diagnostic::do_not_recommend]
        impl<T: $crate::field::HoldsNumbers, $($generics)*> $crate::field::HoldsNumbers for $leaf {}
    };
}
pub(crate) use typed_leaf_markers;

pub trait FloatElement {}
pub trait IntElement {}

/// A real number, a leaf that can hold them, or a container of such: what `values` reaches.
#[diagnostic::on_unimplemented(
    message = "`values` applies to real numbers and to tensors of them, and `{Self}` is neither",
    label = "no numbers to hold to a range",
    note = "for a nested extension type, put `values` on its own field; for any other rule, use `validate`"
)]
#[doc(hidden)]
pub trait HoldsNumbers {
    const HOLDS: PhantomData<Self> = PhantomData;
}

macro_rules! mark {
    ($($marker:ident: $($ty:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl $marker for $ty {}
    )*)*};
}
mark! {
    FloatElement: f16, bf16, f32, f64, F8E4M3, F8E5M2;
    IntElement: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize;
    HoldsNumbers: f16, bf16, f32, f64, F8E4M3, F8E5M2, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize;
}

/// A `Vec` or a map, perhaps inside an `Option` or a pointer: what `len` reaches.
#[diagnostic::on_unimplemented(
    message = "`len` applies to a `Vec` or a map, and `{Self}` is neither",
    label = "this has no length to declare",
    note = "for the sizes of a tensor, write `shape = [..]`; an array's length is in its type"
)]
#[doc(hidden)]
pub trait HasLength {
    const HOLDS: PhantomData<Self> = PhantomData;
}

/// [`HasLength`], for a length that is the rows.
#[diagnostic::on_unimplemented(
    message = "only a `Vec` can have the rows as its `len`, and `{Self}` is not one",
    label = "this cannot be cut into rows",
    note = "a map has no order: hold its entries in a `Vec`; for the rows of a tensor, write `shape = [..]`"
)]
#[doc(hidden)]
pub trait HasEntries {
    const HOLDS: PhantomData<Self> = PhantomData;
}

macro_rules! lengths {
    ($($marker:ident: $([$($generics:tt)*] $container:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $marker for $container {}
    )*)*};
}
lengths! {
    HasLength: [T] Vec<T>, [K, T] BTreeMap<K, T>, [K, T, S] HashMap<K, T, S>,
        [T: HasLength] Option<T>, [T: HasLength] Box<T>, [T: HasLength] Arc<T>;
    HasEntries: [T] Vec<T>, [T: HasEntries] Option<T>, [T: HasEntries] Box<T>, [T: HasEntries] Arc<T>;
}

macro_rules! reach_through {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: HoldsTensors, $($generics)*> HoldsTensors for $container {}
        #[diagnostic::do_not_recommend]
        impl<E, T: HoldsDType<E>, $($generics)*> HoldsDType<E> for $container {}
        #[diagnostic::do_not_recommend]
        impl<T: HoldsNumbers, $($generics)*> HoldsNumbers for $container {}
    )*};
}
reach_through! {
    [] Option<T>, [] Box<T>, [] Arc<T>, [] Vec<T>, [const N: usize] [T; N],
    [K] BTreeMap<K, T>, [K, S] HashMap<K, T, S>
}

/// A value of the `pad` attribute.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a padding value",
    note = "write a number, a bool or a string, as in `pad = -100`"
)]
#[doc(hidden)]
pub trait PadValue {
    fn into_static(self) -> OwnedStatic;
}

macro_rules! pad_values {
    ($($($ty:ty),* => |$value:ident| $static:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl PadValue for $ty {
            fn into_static(self) -> OwnedStatic {
                let $value = self;
                $static.into_owned()
            }
        }
    )*)*};
}
pad_values! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize => |value| StaticRef::Int(Integer::signed(value as _));
    f16, bf16, f32 => |value| StaticRef::F64(value.into());
    f64 => |value| StaticRef::F64(value);
    bool => |value| StaticRef::Bool(value);
    &str => |value| StaticRef::Str(value);
    String => |value| StaticRef::Str(&value);
}
