//! The stored form of specs, which `docs/specs.md` describes. What a release wrote must always open.
//!
//! The tree is a flat list of nodes, each followed by its children. So nesting costs the parser no
//! stack, and its limit is ours and not that of the data format.

mod read;
mod shapes;
mod terms;
mod types;
mod write;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use self::shapes::StoredAxis;
use self::types::StoredType;
use super::{AnySpec, MAX_NESTING, TensorShape};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};

const FIRST_VERSION: u64 = 1;
/// It adds ranges, solved names, dtype classes, `len`, `rows` and `shared`.
const LATEST_VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a spec")]
pub(crate) struct StoredSpec {
    #[serde(deserialize_with = "known_version")]
    version: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    types: Vec<StoredType>,
    nodes: Vec<StoredNode>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum StoredNode {
    Tensor(StoredLeaf),
    Ragged(StoredLeaf),
    Sparse(StoredLeaf),
    Shape(Vec<StoredAxis>),
    Static {
        r#type: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<String>,
    },
    /// A struct or a tuple, by its position in `types`.
    Struct(usize),
    Enum {
        r#type: usize,
        variants: Vec<String>,
    },
    Items(usize),
    Repeated {},
    Map {
        key_type: String,
        keys: Vec<String>,
        /// Positions in `keys`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        optional: Vec<usize>,
        #[serde(default, skip_serializing_if = "is_false")]
        others: bool,
    },
    Option {
        none: bool,
        some: bool,
    },
    Recursive(String),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredLeaf {
    /// `any` if it is not known.
    dtype: String,
    shape: Vec<StoredAxis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ragged_rank: Option<usize>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(default, skip_serializing_if = "is_false")]
    optional: bool,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The version is written first, so a newer spec is named as such before its content can confuse.
fn known_version<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    match u64::deserialize(from)? {
        known @ FIRST_VERSION..=LATEST_VERSION => Ok(known),
        other => Err(de::Error::custom(format_args!(
            "expected spec format version {FIRST_VERSION} or {LATEST_VERSION}, found {other}; a newer extype may read it"
        ))),
    }
}

/// serde quotes an unknown key or a misplaced string whole, however long it is.
fn shortened<E: de::Error>(error: E) -> E {
    let message = crate::base::text::clip(&error, 500);
    if message.ends_with('…') {
        E::custom(message)
    } else {
        error
    }
}

fn check_nesting(depth: usize) -> Result<()> {
    if depth >= MAX_NESTING {
        bail!(
            Limit,
            "expected at most {MAX_NESTING} levels of nesting in a stored spec, found more"
        );
    }
    Ok(())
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
