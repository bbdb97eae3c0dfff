//! Parsing the JSON of a header or an index, which may be damaged or huge.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::error::{Result, bail};
use crate::base::text::{brief, clip, first_repeated};
use crate::tensor::{DimVec, MAX_RANK};

/// Parses JSON, with an error that stays short whatever it quotes.
pub(super) fn parse_json<'a, T: Deserialize<'a>>(what: &str, json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json)
        .or_else(|error| bail!(Format, "malformed {what}: {}", clip(error, 300)))
}

pub(super) fn distinct<'a>(keys: impl Iterator<Item = &'a (impl AsRef<str> + 'a)>) -> Result<()> {
    match first_repeated(keys.map(AsRef::as_ref)) {
        Some(key) => bail!(
            Format,
            "expected each key once, found the duplicate `{}`",
            brief(key)
        ),
        None => Ok(()),
    }
}

/// A JSON object that refuses duplicate keys, of which a map would silently keep the last.
pub(super) struct JsonPairs<V>(pub(super) Vec<(String, V)>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for JsonPairs<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct PairsVisitor<V>(PhantomData<V>);
        impl<'de, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<V> {
            type Value = JsonPairs<V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<JsonPairs<V>, A::Error> {
                let pairs = std::iter::from_fn(|| map.next_entry().transpose());
                let pairs: Vec<(String, V)> = pairs.collect::<Result<_, _>>()?;
                distinct(pairs.iter().map(|(key, _)| key)).map_err(de::Error::custom)?;
                Ok(JsonPairs(pairs))
            }
        }
        from.deserialize_map(PairsVisitor(PhantomData))
    }
}

/// Dims, refused as soon as they are too many. A c128 tensor is stored with one axis more than it
/// has.
pub(super) struct JsonDims(pub(super) DimVec);

impl<'de> Deserialize<'de> for JsonDims {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct DimsVisitor;
        impl<'de> Visitor<'de> for DimsVisitor {
            type Value = JsonDims;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of sizes")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut sizes: A) -> Result<JsonDims, A::Error> {
                let (mut dims, mut rank) = ([0; MAX_RANK + 1], 0);
                while let Some(size) = sizes.next_element()? {
                    let too_many = || {
                        de::Error::custom(format_args!(
                            "expected at most {MAX_RANK} axes, found more"
                        ))
                    };
                    *dims.get_mut(rank).ok_or_else(too_many)? = size;
                    rank += 1;
                }
                Ok(JsonDims(DimVec::new(&dims[..rank])))
            }
        }
        from.deserialize_seq(DimsVisitor)
    }
}
