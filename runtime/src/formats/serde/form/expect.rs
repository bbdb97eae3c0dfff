//! A smaller face for serde's `Visitor`, in which each unexpected token becomes an error of ours.

use std::fmt;

use extype::reflect::{Static, near_miss};
use extype::{Error, ErrorKind};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::trail::{Step, Trail, mismatch, quoted};

/// What to ask of a format that cannot say what comes next.
#[derive(Clone, Copy)]
pub enum Hint {
    Any,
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
    type Output;

    fn hint(&self) -> Hint;

    /// The error for any other token.
    fn refuse<E: de::Error>(self, found: &str) -> E;

    /// A null comes as `Static::Unit`.
    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Self::Output, E> {
        Err(self.refuse(&describe(found)))
    }

    fn bytes<E: de::Error>(self, _found: Vec<u8>) -> Result<Self::Output, E> {
        Err(self.refuse("bytes"))
    }

    fn array<A: SeqAccess<'de>>(self, _found: A) -> Result<Self::Output, A::Error> {
        Err(self.refuse("an array"))
    }

    fn object<A: MapAccess<'de>>(self, _found: A) -> Result<Self::Output, A::Error> {
        Err(self.refuse("an object"))
    }
}

/// A scalar in a message.
#[cold]
pub fn describe(found: Static<'_>) -> String {
    match found {
        Static::Unit => "null".into(),
        Static::Str(text) => quoted(text),
        other => other.to_string(),
    }
}

/// An [`Expect`] under serde's traits.
pub struct Seed<X>(pub X);

impl<'de, X: Expect<'de>> DeserializeSeed<'de> for Seed<X> {
    type Value = X::Output;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<X::Output, D::Error> {
        match self.0.hint() {
            // Unasked, serde_json would read a large integer as a float.
            Hint::I128 => from.deserialize_i128(self),
            Hint::U128 => from.deserialize_u128(self),
            _ if from.is_human_readable() => from.deserialize_any(self),
            Hint::Any => from.deserialize_any(self),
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

macro_rules! visit_scalars {
    ($($method:ident($($found:ident: $ty:ty)?) => $scalar:expr;)*) => {$(
        #[inline]
        fn $method<E: de::Error>(self $(, $found: $ty)?) -> Result<X::Output, E> {
            self.0.scalar($scalar)
        }
    )*};
}

impl<'de, X: Expect<'de>> Visitor<'de> for Seed<X> {
    type Value = X::Output;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0.hint() {
            Hint::Any => "a value",
            Hint::Bool => "true or false",
            Hint::I64 | Hint::U64 | Hint::I128 | Hint::U128 => "an integer",
            Hint::F32 | Hint::F64 => "a number",
            Hint::Text => "a string",
            Hint::Bytes => "bytes",
            Hint::Array => "an array",
            Hint::Object => "an object",
            Hint::Null => "null",
        })
    }

    visit_scalars! {
        visit_unit() => Static::Unit;
        visit_none() => Static::Unit;
        visit_bool(flag: bool) => Static::Bool(flag);
        visit_i64(number: i64) => Static::Int(number.into());
        visit_u64(number: u64) => Static::Int(number.into());
        visit_i128(number: i128) => Static::Int(number);
        visit_u128(number: u128) => number.try_into().map_or(Static::LargeInt(number), Static::Int);
        visit_f32(number: f32) => Static::F32(number);
        visit_f64(number: f64) => Static::F64(number);
        visit_str(text: &str) => Static::Str(text);
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<X::Output, E> {
        self.0.bytes(bytes.to_vec())
    }

    fn visit_byte_buf<E: de::Error>(self, bytes: Vec<u8>) -> Result<X::Output, E> {
        self.0.bytes(bytes)
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<X::Output, A::Error> {
        self.0.array(array)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<X::Output, A::Error> {
        self.0.object(object)
    }
}

/// A string. `what` says what it is for, as in "a key".
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub what: &'static str,
    pub trail: &'a Trail,
}

impl Expect<'_> for Text<'_> {
    type Output = String;

    fn hint(&self) -> Hint {
        Hint::Text
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.trail.mismatch(
            ErrorKind::Structure,
            format_args!("a string as {}", self.what),
            found,
        )
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<String, E> {
        match found {
            Static::Str(text) => Ok(text.into()),
            other => Err(self.refuse(&describe(other))),
        }
    }
}

/// An array of any length. `what` names its items.
pub struct List<'a, X> {
    pub item: X,
    pub what: &'static str,
    /// Whether an error's path gets the item's position.
    pub is_in_path: bool,
    pub trail: &'a Trail,
}

impl<'de, X: Expect<'de> + Copy> Expect<'de> for List<'_, X> {
    type Output = Vec<X::Output>;

    fn hint(&self) -> Hint {
        Hint::Array
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.trail.mismatch(
            ErrorKind::Structure,
            format_args!("an array of {}", self.what),
            found,
        )
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Output, A::Error> {
        let mut items = Vec::new();
        loop {
            match array.next_element_seed(Seed(self.item)) {
                Ok(Some(item)) => items.push(item),
                Ok(None) => return Ok(items),
                Err(signal) if self.is_in_path => {
                    return Err(self.trail.leave(Step::Index(items.len()), signal));
                }
                Err(signal) => return Err(signal),
            }
        }
    }
}

/// Whether an array has another item, which is left unread. The caller must then fail.
pub fn has_more<'de, A: SeqAccess<'de>>(array: &mut A) -> Result<bool, A::Error> {
    struct Unread;
    impl<'de> DeserializeSeed<'de> for Unread {
        type Value = ();

        fn deserialize<D: Deserializer<'de>>(self, _: D) -> Result<(), D::Error> {
            Ok(())
        }
    }
    Ok(array.next_element_seed(Unread)?.is_some())
}

pub fn next_key<'de, A: MapAccess<'de>>(
    object: &mut A,
    trail: &Trail,
) -> Result<Option<String>, A::Error> {
    object.next_key_seed(Seed(Text {
        what: "a key",
        trail,
    }))
}

/// The keys of an object that has a few fixed ones, each at most once.
pub struct Keys<'a> {
    known: &'static [&'static str],
    /// A bit for each that has come.
    seen: u32,
    trail: &'a Trail,
}

impl<'a> Keys<'a> {
    pub fn new(known: &'static [&'static str], trail: &'a Trail) -> Self {
        Self {
            known,
            seen: 0,
            trail,
        }
    }

    pub fn next<'de, A: MapAccess<'de>>(
        &mut self,
        object: &mut A,
    ) -> Result<Option<&'static str>, A::Error> {
        let Some(key) = next_key(object, self.trail)? else {
            return Ok(None);
        };
        let Some(position) = self.known.iter().position(|known| *known == key) else {
            return Err(self.trail.refuse(unknown("key", &key, self.known)));
        };
        if self.seen & (1 << position) != 0 {
            return Err(self.trail.refuse(repeated_key(&key)));
        }
        self.seen |= 1 << position;
        Ok(Some(self.known[position]))
    }

    /// What was read under a key that must be there.
    pub fn require<T, E: de::Error>(&self, key: &str, read: Option<T>) -> Result<T, E> {
        read.ok_or_else(|| self.trail.refuse(missing_key(key)))
    }
}

/// The error for a name that is not among those `known`. `what` is "key", "variant" or the like.
#[cold]
pub fn unknown(what: &str, found: &str, known: &[&str]) -> Error {
    const SHOWN: usize = 12;
    let mut listed: Vec<String> = known.iter().take(SHOWN).map(|name| quoted(name)).collect();
    if known.len() > SHOWN {
        listed.push(format!("{} more", known.len() - SHOWN));
    }
    let advice = match near_miss(found, known.iter().copied()) {
        Some(near) => format!("is it {}?", quoted(near)),
        None if known.is_empty() => "expected none".into(),
        None => format!("expected one of {}", listed.join(", ")),
    };
    Error::new(
        ErrorKind::Structure,
        format_args!("unknown {what} {}; {advice}", quoted(found)),
    )
}

#[cold]
pub fn repeated_key(key: &str) -> Error {
    mismatch(
        ErrorKind::Structure,
        "each key once",
        format_args!("{} twice", quoted(key)),
    )
}

#[cold]
pub fn missing_key(key: &str) -> Error {
    Error::new(
        ErrorKind::Structure,
        format_args!("the key {} is missing", quoted(key)),
    )
}
