//! The stored form of specs, which `docs/formats.md` describes. What a release wrote must always open.
//!
//! The tree is a flat list of nodes, each followed by its children. So nesting costs the parser no
//! stack, and its limit is ours and not that of the data format.

mod nodes;
mod read;
mod shapes;
mod terms;
mod types;
mod write;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub(crate) use self::nodes::StoredSpec;
use super::{AnySpec, TensorShape};
use crate::base::dtype::DType;

/// serde quotes an unknown key or a misplaced string whole, however long it is.
fn shortened<E: de::Error>(error: E) -> E {
    let message = crate::base::text::clip(&error, 500);
    if message.ends_with('…') {
        E::custom(message)
    } else {
        error
    }
}

impl Serialize for AnySpec {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        StoredSpec::from_spec(self)
            .map_err(ser::Error::custom)?
            .serialize(to)
    }
}

impl<'de> Deserialize<'de> for AnySpec {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        StoredSpec::deserialize(from)
            .map_err(shortened)?
            .into_spec()
            .map_err(de::Error::custom)
    }
}

impl Serialize for TensorShape {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        shapes::store(self)
            .map_err(ser::Error::custom)?
            .serialize(to)
    }
}

impl<'de> Deserialize<'de> for TensorShape {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        shapes::restore(Vec::deserialize(from)?).map_err(de::Error::custom)
    }
}

impl Serialize for DType {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for DType {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?
            .parse()
            .map_err(de::Error::custom)
    }
}
