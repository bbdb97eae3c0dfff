//! What a field's attributes reach, as a constant.

use crate::base::dtype::DType;

/// A type, through containers, tuples and enums, down to its tensors and structs.
///
/// An enum may hold itself, and a constant may not. So each `Field` has four: `__REACH_0` sees through no enum,
/// and each of the others through one more.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Reach {
    Nothing,
    /// It is no `Field`, or its derive failed. That has its own error.
    Unknown,
    Integer,
    Tensor {
        rank: Option<usize>,
        dtype: Option<DType>,
    },
    Struct(&'static StructNames),
    Within(&'static [Reach]),
}

#[doc(hidden)]
pub struct StructNames {
    /// With its module.
    pub path: &'static str,
    pub dims: &'static [&'static str],
    pub rows: Option<&'static str>,
}

impl Reach {
    /// One part of a tuple.
    pub const fn part(self, index: usize) -> Self {
        match self {
            Self::Within(parts) if index < parts.len() => parts[index],
            _ => Self::Unknown,
        }
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Integer)
    }
}

/// The constants of a type that is no level of its own, and holds values of these types.
macro_rules! reaches {
    ($($inner:ty),+) => {
        const __REACH_0: $crate::field::Reach = $crate::field::Reach::Within(&[$(<$inner>::__REACH_0),+]);
        const __REACH_1: $crate::field::Reach = $crate::field::Reach::Within(&[$(<$inner>::__REACH_1),+]);
        const __REACH_2: $crate::field::Reach = $crate::field::Reach::Within(&[$(<$inner>::__REACH_2),+]);
        const __REACH_3: $crate::field::Reach = $crate::field::Reach::Within(&[$(<$inner>::__REACH_3),+]);
    };
}
pub(crate) use reaches;
