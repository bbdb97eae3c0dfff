//! The document: a version, the declarations, and the nodes of the tree.

use serde::{Deserialize, Deserializer, Serialize, de};

use super::shapes::StoredAxis;
use super::types::StoredType;
use crate::base::error::{Result, bail};
use crate::spec::MAX_NESTING;

const FIRST_VERSION: u64 = 1;
/// It adds ranges, solved names, dtype classes, `len`, `rows` and `shared`.
pub(super) const LATEST_VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a spec")]
pub(crate) struct StoredSpec {
    #[serde(deserialize_with = "known_version")]
    pub(super) version: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) types: Vec<StoredType>,
    pub(super) nodes: Vec<StoredNode>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum StoredNode {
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
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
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
pub(super) struct StoredLeaf {
    /// `any` if it is not known.
    pub(super) dtype: String,
    pub(super) shape: Vec<StoredAxis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ragged_rank: Option<usize>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) optional: bool,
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

pub(super) fn check_nesting(depth: usize) -> Result<()> {
    if depth >= MAX_NESTING {
        bail!(
            Limit,
            "expected at most {MAX_NESTING} levels of nesting in a stored spec, found more"
        );
    }
    Ok(())
}
