//! Element types, at run time ([`DType`]) and at compile time ([`Element`]).

mod element;
mod float8;

use std::fmt;
use std::str::FromStr;

pub use element::Element;
pub(crate) use element::{ElementNumber, Number, with_element};
pub use float8::{F8E4M3, F8E5M2};

use crate::base::error::{Error, ErrorKind};
use crate::base::text::{brief, list};

macro_rules! dtypes {
    ($($variant:ident $short:literal $long:literal $doc:literal)*) => {
        /// The type of a tensor's elements.
        ///
        /// It parses from Rust's, safetensors' and NumPy's spellings, and displays as Rust's.
        ///
        /// ```
        /// use extype::DType;
        ///
        /// for spelling in ["f32", "F32", "float32"] {
        ///     assert_eq!(spelling.parse::<DType>()?, DType::F32);
        /// }
        /// # Ok::<(), extype::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        // A whole word, for the reason given at `Rank` in `tensor/dims.rs`.
        #[repr(usize)]
        pub enum DType { $(#[doc = $doc] $variant,)* }

        impl DType {
            /// Every dtype.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name in Rust's style, such as `f32`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $short,)* }
            }

            /// The name in NumPy's style, such as `float32`.
            pub const fn long_name(self) -> &'static str {
                match self { $(Self::$variant => $long,)* }
            }
        }
    };
}
dtypes! {
    Bool "bool" "bool" "`bool`"
    I8 "i8" "int8" "`i8`"
    I16 "i16" "int16" "`i16`"
    I32 "i32" "int32" "`i32`"
    I64 "i64" "int64" "`i64`"
    U8 "u8" "uint8" "`u8`"
    U16 "u16" "uint16" "`u16`"
    U32 "u32" "uint32" "`u32`"
    U64 "u64" "uint64" "`u64`"
    F16 "f16" "float16" "[`f16`](crate::f16)"
    BF16 "bf16" "bfloat16" "[`bf16`](crate::bf16)"
    F32 "f32" "float32" "`f32`"
    F64 "f64" "float64" "`f64`"
    C64 "c64" "complex64" "[`Complex<f32>`](crate::Complex)"
    C128 "c128" "complex128" "[`Complex<f64>`](crate::Complex)"
    F8E4M3 "f8e4m3" "float8_e4m3fn" "[`F8E4M3`]"
    F8E5M2 "f8e5m2" "float8_e5m2" "[`F8E5M2`]"
    String "string" "string" "`String`"
}

impl DType {
    /// The bytes that one element takes, or `None` for strings.
    pub const fn size_in_bytes(self) -> Option<usize> {
        if matches!(self, Self::String) {
            None
        } else {
            Some(self.stride())
        }
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16 | Self::BF16 | Self::F32 | Self::F64 | Self::F8E4M3 | Self::F8E5M2
        )
    }

    /// The distance between elements in memory.
    #[inline]
    pub(crate) const fn stride(self) -> usize {
        // A table, as a match becomes a jump.
        const STRIDES: [u8; DType::ALL.len()] = {
            let mut strides = [0; DType::ALL.len()];
            let mut at = 0;
            while at < strides.len() {
                strides[at] = with_element!(DType::ALL[at], T => size_of::<T>()) as u8;
                at += 1;
            }
            strides
        };
        STRIDES[self as usize] as usize
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // safetensors writes `F8_E4M3`.
        let short = text.to_ascii_lowercase().replacen("f8_", "f8", 1);
        let spelled =
            |dtype: &Self| short == dtype.name() || text.eq_ignore_ascii_case(dtype.long_name());
        Self::ALL.iter().copied().find(spelled).ok_or_else(|| {
            let expected = format!("a dtype ({})", list(Self::ALL));
            Error::mismatch(ErrorKind::DType, expected, brief(format_args!("{text:?}")))
        })
    }
}
