//! Traits that let the compiler judge attributes: a derive sees only how a type is spelled.
//!
//! Generated code names a trait's `HOLDS` to require it, which gives a shorter error than a bound does.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use half::{bf16, f16};

use crate::scalar::{Integer, Static, StaticRef};

/// A leaf, or a container of leaves: what `shape` and `pad` reach.
#[diagnostic::on_unimplemented(
    message = "`shape` and `pad` apply to tensors, and `{Self}` is not one",
    label = "not a tensor or a container of tensors",
    note = "numbers that have a shape go in a `Tensor`; to constrain a nested extension type, tie its dim names with `dims(..)`"
)]
#[doc(hidden)]
pub trait HoldsTensors {
    const HOLDS: () = ();
}

/// A leaf that can have elements of type `E`, or a container of such: what `dtype` reaches.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold `{E}` elements",
    label = "this dtype does not fit the field's type",
    note = "`dtype` is for leaves whose dtype is known at run time, such as `DynTensor`; remove it here"
)]
#[doc(hidden)]
pub trait HoldsDType<E> {
    const HOLDS: () = ();
}

/// A derived type that declares the dim name with this FNV-1a hash, or a container of such.
pub trait HasDim<const NAME: u64> {}

macro_rules! reach_through {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: HoldsTensors, $($generics)*> HoldsTensors for $container {}
        #[diagnostic::do_not_recommend]
        impl<E, T: HoldsDType<E>, $($generics)*> HoldsDType<E> for $container {}
        impl<const NAME: u64, T: HasDim<NAME>, $($generics)*> HasDim<NAME> for $container {}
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
    fn into_static(self) -> Static;
}

macro_rules! pad_values {
    ($($($ty:ty),* => |$value:ident| $static:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl PadValue for $ty {
            fn into_static(self) -> Static {
                let $value = self;
                $static.to_static()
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
