//! What we keep under our metadata key: the value's exact spec, its ties, and the tensors that are
//! encoded.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::encoding::{FileDType, can_carry};
use super::header::StoredTensor;
use super::in_tensor;
use super::json::{JsonDims, JsonPairs, parse_json};
use super::stored_spec::{in_stored_spec, no_tensor};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::spec::{AnySpec, StoredSpec};
use crate::tensor::show_dims;

pub(super) const OWN_KEY: &str = "extype";

/// Version 1 is one file, with a spec and no ties. Version 2 has no `save`.
const NEWEST_VERSION: u64 = 3;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredMetadata<E, T> {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    save: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spec: Option<StoredSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoded: Option<E>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tied: Option<T>,
}

/// The true dtype and dims of a tensor that is stored as another.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TrueLayout<S> {
    pub(super) dtype: DType,
    pub(super) shape: S,
}

pub(super) type Encodings<'a> = BTreeMap<&'a str, TrueLayout<&'a [usize]>>;

/// What a file or an index of ours says of the whole checkpoint.
#[derive(Clone, Default)]
pub(crate) struct OwnMetadata {
    /// What an index and its shards have in common, and those of another save do not.
    pub(crate) save: Option<String>,
    pub(crate) spec: Option<AnySpec>,
    /// Each key that has no tensor of its own, with the key of the one that it shares.
    pub(crate) tied: BTreeMap<String, String>,
}

impl OwnMetadata {
    pub(super) fn is_empty(&self) -> bool {
        self.save.is_none() && self.spec.is_none() && self.tied.is_empty()
    }

    pub(super) fn to_json(&self, encoded: Encodings<'_>) -> Result<String> {
        let spec = self.spec.as_ref().map(StoredSpec::from_spec).transpose()?;
        let metadata = StoredMetadata {
            version: NEWEST_VERSION,
            save: self.save.clone(),
            spec,
            encoded: Some(encoded).filter(|encoded| !encoded.is_empty()),
            tied: Some(&self.tied).filter(|tied| !tied.is_empty()),
        };
        serde_json::to_string(&metadata).map_err(|error| Error::new(ErrorKind::Format, error))
    }

    /// The encoded ones among `entries` get their true dtypes and dims.
    pub(super) fn parse(json: &str, entries: &mut [StoredTensor]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let Versioned { version } = parse_json("extype metadata", json.as_bytes())?;
        if !(1..=NEWEST_VERSION).contains(&version) {
            bail!(
                Format,
                "expected checkpoint format version 1, 2 or 3, found {version}; a newer extype may read it"
            );
        }
        let metadata: StoredMetadata<JsonPairs<TrueLayout<JsonDims>>, JsonPairs<String>> =
            parse_json("extype metadata", json.as_bytes())?;
        if version == 1 && (metadata.spec.is_none() || metadata.tied.is_some()) {
            bail!(
                Format,
                "malformed extype metadata: expected a `spec` and no `tied` in version 1"
            );
        }
        if let Some(encoded) = metadata.encoded {
            decode(encoded, entries)?;
        }
        let spec = metadata.spec.map(StoredSpec::into_spec).transpose();
        let tied = metadata.tied.into_iter().flat_map(|pairs| pairs.0);
        Ok(Self {
            save: metadata.save,
            spec: spec.map_err(in_stored_spec)?,
            tied: tied.collect(),
        })
    }
}

fn decode(encoded: JsonPairs<TrueLayout<JsonDims>>, entries: &mut [StoredTensor]) -> Result<()> {
    let mut by_key: HashMap<_, _> = entries
        .iter_mut()
        .map(|entry| (entry.key.clone(), entry))
        .collect();
    for (key, TrueLayout { dtype, shape }) in encoded.0 {
        let JsonDims(dims) = shape;
        let entry = by_key
            .get_mut(key.as_str())
            .ok_or_else(|| no_tensor(&key))?;
        let is_carrier = entry.file_dtype.ours == FileDType::carrying(dtype)?.ours;
        if !is_carrier || !can_carry(&entry.dims, dtype, &dims) {
            let expected = format!("the encoding of {dtype}{}", brief(show_dims(&dims)));
            let name = entry.dtype.map_or(entry.file_dtype.name, DType::name);
            let found = brief(format_args!("{name}{}", show_dims(&entry.dims)));
            return Err(in_tensor(&key)(Error::mismatch(
                ErrorKind::Format,
                expected,
                found,
            )));
        }
        entry.dtype = Some(dtype);
        entry.dims = dims;
    }
    Ok(())
}
