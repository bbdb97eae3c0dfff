//! A smaller face for serde's `Visitor`, in which each unexpected token becomes an error of ours.

use std::fmt;

use extype::reflect::{Segment, Static};
use extype::{Error, ErrorKind, Result};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use smallvec::SmallVec;

use super::trail::{Trail, TrailStep, describe, mismatch, missing_key, repeated_key, unknown};

/// What to ask of a format that cannot say what comes next.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    Bool,
    I64,
    U64,
    I128,
    U128,
    F32,
    F64,
    Text,
    Bytes,
    Array,
    Object,
    Null,
}

/// A reader of one value. It overrides the methods for the tokens that it takes.
pub trait Expect<'de>: Sized {
    type Value;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    /// The error for any other token.
    fn refusal(&self, found: &str) -> Error;

    /// Asks the format for the value, which then calls one of the methods below.
    #[inline]
    fn read<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Self::Value, D::Error> {
        Seed(self, trail).ask(from)
    }

    /// A null comes as `Static::Unit`.
    fn scalar(self, found: Static<'_>) -> Result<Self::Value> {
        Err(self.refusal(&describe(found)))
    }

    fn bytes(self, _: Vec<u8>) -> Result<Self::Value> {
        Err(self.refusal("bytes"))
    }

    /// What a `Some` holds, for a reader that asked for an option.
    fn some<D: Deserializer<'de>>(self, _: D, trail: &Trail) -> Result<Self::Value, D::Error> {
        Err(trail.refuse(self.refusal("an option")))
    }

    fn array<A: SeqAccess<'de>>(self, _: A, trail: &Trail) -> Result<Self::Value, A::Error> {
        Err(trail.refuse(self.refusal("an array")))
    }

    fn object<A: MapAccess<'de>>(self, _: A, trail: &Trail) -> Result<Self::Value, A::Error> {
        Err(trail.refuse(self.refusal("an object")))
    }
}

/// An [`Expect`] under serde's traits.
pub struct Seed<'a, X>(pub X, pub &'a Trail);

impl<'de, X: Expect<'de>> Seed<'_, X> {
    #[inline]
    pub fn ask<D: Deserializer<'de>>(self, from: D) -> Result<X::Value, D::Error> {
        match self.0.hint() {
            // Unasked, serde_json would read a large integer as a float.
            Hint::I128 => from.deserialize_i128(self),
            Hint::U128 => from.deserialize_u128(self),
            _ if from.is_human_readable() => from.deserialize_any(self),
            Hint::Bool => from.deserialize_bool(self),
            Hint::I64 => from.deserialize_i64(self),
            Hint::U64 => from.deserialize_u64(self),
            Hint::F32 => from.deserialize_f32(self),
            Hint::F64 => from.deserialize_f64(self),
            Hint::Text => from.deserialize_string(self),
            Hint::Bytes => from.deserialize_byte_buf(self),
            Hint::Array => from.deserialize_seq(self),
            Hint::Object => from.deserialize_map(self),
            Hint::Null => from.deserialize_option(self),
        }
    }
}

impl<'de, X: Expect<'de>> DeserializeSeed<'de> for Seed<'_, X> {
    type Value = X::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<X::Value, D::Error> {
        self.0.read(from, self.1)
    }
}

macro_rules! visit {
    ($($method:ident($($found:ident: $ty:ty)?) => $ours:ident($value:expr);)*) => {$(
        #[inline]
        fn $method<E: de::Error>(self $(, $found: $ty)?) -> Result<X::Value, E> {
            self.0.$ours($value).map_err(|error| self.1.refuse(error))
        }
    )*};
}

impl<'de, X: Expect<'de>> Visitor<'de> for Seed<'_, X> {
    type Value = X::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0.hint())
    }

    visit! {
        visit_unit() => scalar(Static::Unit);
        visit_none() => scalar(Static::Unit);
        visit_bool(flag: bool) => scalar(Static::Bool(flag));
        visit_i64(number: i64) => scalar(Static::Int(number.into()));
        visit_u64(number: u64) => scalar(Static::Int(number.into()));
        visit_i128(number: i128) => scalar(Static::Int(number));
        visit_u128(number: u128) => scalar(Static::LargeInt(number));
        visit_f32(number: f32) => scalar(Static::F32(number));
        visit_f64(number: f64) => scalar(Static::F64(number));
        visit_str(text: &str) => scalar(Static::Str(text));
        visit_bytes(bytes: &[u8]) => bytes(bytes.to_vec());
        visit_byte_buf(bytes: Vec<u8>) => bytes(bytes);
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<X::Value, D::Error> {
        self.0.some(from, self.1)
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<X::Value, A::Error> {
        self.0.array(array, self.1)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<X::Value, A::Error> {
        self.0.object(object, self.1)
    }
}

/// A string, which the function gets without a copy.
pub struct FromText<F>(pub F);

impl<T, F: FnOnce(&str) -> Result<T>> Expect<'_> for FromText<F> {
    type Value = T;

    fn hint(&self) -> Hint {
        Hint::Text
    }

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Structure, "a string", found)
    }

    fn scalar(self, found: Static<'_>) -> Result<T> {
        match found {
            Static::Str(text) => self.0(text),
            other => Err(self.refusal(&describe(other))),
        }
    }
}

/// What `read` makes of the next key of an object.
pub fn next_key<'de, A: MapAccess<'de>, T>(
    object: &mut A,
    trail: &Trail,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<Option<T>, A::Error> {
    object.next_key_seed(Seed(FromText(read), trail))
}

/// Reads an object that has each of the `required` keys once, and may have the `optional` ones.
/// `read` is given each key, and reads its value.
pub fn read_keys<'de, A: MapAccess<'de>>(
    mut object: A,
    [required, optional]: [&[&'static str]; 2],
    trail: &Trail,
    mut read: impl FnMut(&'static str, &mut A) -> Result<(), A::Error>,
) -> Result<(), A::Error> {
    let known = || required.iter().chain(optional).copied();
    let mut seen = SmallVec::<[&str; 8]>::new();
    let find = |key: &str| {
        let found = known().find(|known| *known == key);
        found.ok_or_else(|| unknown("key", key, &Vec::from_iter(known())))
    };
    while let Some(key) = next_key(&mut object, trail, find)? {
        if seen.contains(&key) {
            return Err(trail.refuse(repeated_key(key)));
        }
        seen.push(key);
        read(key, &mut object)?;
    }
    match required.iter().find(|key| !seen.contains(key)) {
        Some(key) => Err(trail.refuse(missing_key(key))),
        None => Ok(()),
    }
}

/// An array of any length.
pub struct ArrayOf<X> {
    pub item: X,
    /// Whether an item's index is a step of an error's path.
    pub is_in_path: bool,
}

impl<'de, X: Expect<'de> + Copy> Expect<'de> for ArrayOf<X> {
    type Value = Vec<X::Value>;

    fn hint(&self) -> Hint {
        Hint::Array
    }

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Structure, "an array", found)
    }

    fn array<A: SeqAccess<'de>>(
        self,
        mut array: A,
        trail: &Trail,
    ) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        loop {
            match array.next_element_seed(Seed(self.item, trail)) {
                Ok(Some(item)) => items.push(item),
                Ok(None) => return Ok(items),
                Err(signal) if self.is_in_path => {
                    let step = TrailStep::Other(Segment::Index(items.len()));
                    return Err(trail.leave(step, signal));
                }
                Err(signal) => return Err(signal),
            }
        }
    }
}

/// Whether an array has another item, which is left unread. The caller must then fail.
pub fn has_more<'de, A: SeqAccess<'de>>(array: &mut A) -> Result<bool, A::Error> {
    struct Unread;
    impl<'de> de::Deserialize<'de> for Unread {
        fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            Ok(Self)
        }
    }
    Ok(array.next_element::<Unread>()?.is_some())
}
