//! The types that a static may have.

use std::fmt::Display;

use crate::base::error::{Error, ErrorKind};
use crate::base::key::Integer;
use crate::base::text::brief;

macro_rules! static_types {
    ($($variant:ident $name:literal)*; $($integer:ident $primitive:ident)*) => {
        /// The Rust type of a static value or a map key. `Unit` stands for `PhantomData` too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum StaticType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            $(#[doc = concat!("`", stringify!($primitive), "`")] $integer,)*
        }

        impl StaticType {
            /// The name in Rust, such as `u32`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    $(Self::$integer => stringify!($primitive),)*
                }
            }

            /// The least and the greatest value, if this is an integer type.
            #[inline]
            pub fn integer_range(self) -> Option<(i128, u128)> {
                match self {
                    $(Self::$integer => Some(($primitive::MIN as i128, $primitive::MAX as u128)),)*
                    _ => None,
                }
            }

            #[cfg(any(feature = "arrow", feature = "serde"))]
            pub(crate) fn from_name(name: &str) -> Option<Self> {
                let all = [$(Self::$variant,)* $(Self::$integer,)*];
                all.into_iter().find(|ty| ty.name() == name)
            }
        }
    };
}
static_types! {
    Unit "()" Bool "bool" Char "char" F32 "f32" F64 "f64"
    String "String" DType "DType" Opaque "opaque";
    I8 i8 I16 i16 I32 i32 I64 i64 I128 i128 Isize isize
    U8 u8 U16 u16 U32 u32 U64 u64 U128 u128 Usize usize
}

impl StaticType {
    /// Whether this is an integer type that can hold `value`.
    #[inline]
    pub(crate) fn holds(self, value: Integer) -> bool {
        self.integer_range().is_some_and(|(least, greatest)| {
            (Integer::signed(least)..=Integer::unsigned(greatest)).contains(&value)
        })
    }

    /// The error for something that is no value of this type.
    #[cold]
    pub(crate) fn refusal(self, found: impl Display) -> Error {
        let expected = format!("a value of {}", self.name());
        Error::mismatch(ErrorKind::Static, expected, brief(found))
    }
}
