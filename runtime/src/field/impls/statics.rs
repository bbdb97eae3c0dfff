//! Fields that hold no tensor: static values, and shapes.

use std::marker::PhantomData;

use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::scalar::{Integer, StaticRef, StaticType};
use crate::field::{
    Field, Handle, Node, Reach, Read, Source, SpecInput, SpecOf, SpecOutput, TypeInfo, exact_spec,
};
use crate::spec::{AnySpec, SpecNode, TensorShape};

macro_rules! static_field {
    ([$($generics:tt)*] $ty:ty, $variant:ident, |$this:pat_param| $read:expr, $found:pat => $build:expr $(, $reach:expr)?) => {
        impl<$($generics)*> Read for $ty {
            #[inline]
            fn __node(&self) -> Node<'_> {
                let $this = self;
                Node::Static(StaticType::$variant, $read)
            }
        }

        impl<$($generics)*> Field for $ty {
            type Spec = SpecOf<Self>;
            type SpecInput = Self;
            type SpecOutput = Option<Self>;

            $(const __REACH_0: Reach = $reach;)?

            #[inline]
            fn __erased(&self) -> &dyn Read {
                self
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Static(StaticType::$variant)
            }

            #[inline]
            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                let found = source.scalar(at, StaticType::$variant)?;
                let value = if let $found = found { $build } else { None };
                value.ok_or_else(|| StaticType::$variant.refusal(found))
            }
        }

        impl<$($generics)*> SpecOutput for Option<$ty> {
            fn from_spec(spec: AnySpec) -> Self {
                let SpecNode::Static(_, value) = spec.0 else { return None };
                if let $found = value?.as_ref() { $build } else { None }
            }
        }

        takes_its_value!([$($generics)*] $ty);
    };
}

macro_rules! takes_its_value {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> SpecInput for $ty {
            fn into_spec(self) -> AnySpec {
                exact_spec(Read::__node(&self))
            }
        }

        impl<$($generics)*> From<$ty> for SpecOf<$ty> {
            fn from(value: $ty) -> Self {
                Self::__from_any(value.into_spec())
            }
        }
    };
}

macro_rules! integer_fields {
    ($widen:ident as $wide:ty: $($variant:ident $ty:ty),*) => {$(
        static_field!([] $ty, $variant, |&x| StaticRef::Int(Integer::$widen(x as $wide)), StaticRef::Int(x) => x.to(), Reach::Integer);
    )*};
}

integer_fields!(signed as i128: I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, Isize isize);
integer_fields!(unsigned as u128: U8 u8, U16 u16, U32 u32, U64 u64, U128 u128, Usize usize);
static_field!([] f32, F32, |&x| StaticRef::F32(x), StaticRef::F32(x) => Some(x));
static_field!([] f64, F64, |&x| StaticRef::F64(x), StaticRef::F64(x) => Some(x));
static_field!([] bool, Bool, |&x| StaticRef::Bool(x), StaticRef::Bool(x) => Some(x));
static_field!([] char, Char, |&x| StaticRef::Char(x), StaticRef::Char(x) => Some(x));
static_field!([] DType, DType, |&x| StaticRef::DType(x), StaticRef::DType(x) => Some(x));
static_field!([] String, String, |text| StaticRef::Str(text), StaticRef::Str(text) => Some(text.to_owned()));
static_field!([] (), Unit, |_| StaticRef::Unit, StaticRef::Unit => Some(()));
static_field!([T: ?Sized + 'static] PhantomData<T>, Unit, |_| StaticRef::Unit, StaticRef::Unit => Some(PhantomData));

impl Read for TensorShape {
    fn __node(&self) -> Node<'_> {
        Node::Shape(self)
    }
}

impl Field for TensorShape {
    type Spec = SpecOf<Self>;
    type SpecInput = Self;
    type SpecOutput = Self;

    #[inline]
    fn __erased(&self) -> &dyn Read {
        self
    }

    fn __describe() -> TypeInfo {
        TypeInfo::Shape
    }

    fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
        source.shape(at)
    }
}

impl SpecOutput for TensorShape {
    fn from_spec(spec: AnySpec) -> Self {
        if let SpecNode::Shape(shape) = spec.0 {
            shape
        } else {
            Self::unknown()
        }
    }
}

takes_its_value!([] TensorShape);
