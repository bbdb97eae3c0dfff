//! Map keys, with their Rust types erased.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::base::text::{Name, same_text};

/// Any primitive integer, as a 129-bit two's complement number, so that the derived order is numeric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Integer {
    sign: Sign,
    high: u64,
    low: u64,
}

/// A whole word, so that keys and static values have no single byte to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u64)]
enum Sign {
    Negative,
    NotNegative,
}

impl Integer {
    #[inline]
    pub(crate) fn signed(value: i128) -> Self {
        Self {
            sign: if value < 0 {
                Sign::Negative
            } else {
                Sign::NotNegative
            },
            ..Self::unsigned(value as u128)
        }
    }

    #[inline]
    pub(crate) fn unsigned(value: u128) -> Self {
        Self {
            sign: Sign::NotNegative,
            high: (value >> 64) as u64,
            low: value as u64,
        }
    }

    /// The number as a `T`, if it fits.
    #[inline]
    pub(crate) fn to<T: TryFrom<i128> + TryFrom<u128>>(self) -> Option<T> {
        let bits = u128::from(self.high) << 64 | u128::from(self.low);
        if self.sign == Sign::NotNegative {
            T::try_from(bits).ok()
        } else {
            T::try_from(bits as i128).ok()
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to::<u128>() {
            Some(value) => write!(f, "{value}"),
            None => write!(f, "{}", self.to::<i128>().unwrap_or(i128::MIN)),
        }
    }
}

impl FromStr for Integer {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse()
            .map(Self::unsigned)
            .or_else(|_| text.parse().map(Self::signed))
    }
}

/// A borrowed map key. Integers order by value, strings by their UTF-8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyRef<'a> {
    Int(Integer),
    Str(&'a str),
}

/// An owned map key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Int(Integer),
    Str(Name),
}

impl KeyRef<'_> {
    /// `==`, for hot paths.
    #[inline(always)]
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => same_text(a, b),
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn to_key(self) -> Key {
        match self {
            Self::Int(number) => Key::Int(number),
            Self::Str(text) => Key::Str(Name::new(text)),
        }
    }
}

impl Key {
    #[inline]
    pub(crate) fn as_ref(&self) -> KeyRef<'_> {
        match self {
            Self::Int(number) => KeyRef::Int(*number),
            Self::Str(text) => KeyRef::Str(text),
        }
    }
}

impl Display for KeyRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => write!(f, "{number}"),
            Self::Str(text) => write!(f, "{text:?}"),
        }
    }
}
