//! The two 8-bit floats, as storage with conversions and no arithmetic.

use std::fmt;

struct Float8Format {
    mantissa_bits: u8,
    bias: i32,
    /// The bits of the largest finite value.
    largest: u8,
    /// The bits just above `largest`: infinity, or NaN where there is none.
    overflow: f64,
}

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

impl Float8Format {
    /// The value of the bits without their sign, as if the exponent had no upper limit.
    fn magnitude(&self, bits: u8) -> f64 {
        let steps = 1 << self.mantissa_bits;
        let exponent = i32::from(bits / steps);
        let mantissa = bits % steps;
        let units = if exponent == 0 {
            mantissa
        } else {
            mantissa + steps
        };
        f64::from(units) * 2f64.powi(exponent.max(1) - self.bias - i32::from(self.mantissa_bits))
    }

    fn decode(&self, bits: u8) -> f64 {
        let magnitude = match bits & !SIGN {
            finite if finite <= self.largest => self.magnitude(finite),
            next if next == self.largest + 1 => self.overflow,
            _ => f64::NAN,
        };
        if bits & SIGN == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    fn encode(&self, value: f64) -> u8 {
        if value.is_nan() {
            return NAN;
        }
        // The bits grow with the magnitude, so they can be chosen one at a time.
        let below = (0..7).rev().fold(0, |bits: u8, position| {
            let raised = bits | 1 << position;
            if raised <= self.largest && self.magnitude(raised) <= value.abs() {
                raised
            } else {
                bits
            }
        });
        let midpoint = (self.magnitude(below) + self.magnitude(below + 1)) / 2.0;
        let rounds_up = value.abs() > midpoint || (value.abs() == midpoint && below % 2 == 1);
        (below + u8::from(rounds_up)) | if value.is_sign_negative() { SIGN } else { 0 }
    }
}

macro_rules! float8 {
    ($(#[$doc:meta])* $name:ident $format:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name(u8);

        impl $name {
            /// The value with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The bits of the value.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest value, with ties to even.
            pub fn from_f64(value: f64) -> Self {
                Self($format.encode(value))
            }

            /// The nearest value, with ties to even.
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            /// The value, exactly.
            pub fn to_f64(self) -> f64 {
                $format.decode(self.0)
            }

            /// The value, exactly.
            pub fn to_f32(self) -> f32 {
                self.to_f64() as f32
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                let both_zero = (self.0 | other.0) & !SIGN == 0;
                both_zero || (self.0 == other.0 && !self.to_f64().is_nan())
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                value.to_f64()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    };
}
float8! {
    /// An 8-bit float with 4 exponent bits and no infinity. Its largest value is 448; overflow gives NaN.
    F8E4M3 Float8Format { mantissa_bits: 3, bias: 7, largest: 0x7e, overflow: f64::NAN }
}
float8! {
    /// An 8-bit float with 5 exponent bits. Its largest finite value is 57,344.
    F8E5M2 Float8Format { mantissa_bits: 2, bias: 15, largest: 0x7b, overflow: f64::INFINITY }
}
