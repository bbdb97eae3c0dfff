//! Casting a stored tensor, unless that changes what it means.

use std::collections::{HashMap, HashSet};

use super::entry::Content;
use super::list::{Holding, KeyList};
use super::matching::Matcher;
use super::report::quoted;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::text::Name;
use crate::tensor::{DynTensor, PackedFloat, check_meaning};

/// What quantisers add to a weight's key for its scale.
const SCALE_ENDINGS: [&str; 7] = [
    "_scale",
    "_scale_inv",
    "_scales",
    "_global_scale",
    ".scale",
    "._scale",
    ".scales",
];

/// What others put in place of a last `weight`.
const SCALE_NAMES: [&str; 5] = ["scale", "scales", "scale_inv", "scale_weight", "w_scale"];

impl Content {
    /// Converts the tensor that was read for this entry.
    pub(crate) fn cast(&self, stored: &DynTensor, dtype: DType) -> Result<DynTensor> {
        let unpacked = match self {
            Self::Packed {
                dtype: name, dims, ..
            } => match PackedFloat::named(name) {
                Some(packed) => &packed.decode(stored, dims, DType::F32)?,
                None => bail!(
                    Unsupported,
                    "expected a dtype whose values extype knows, found {name}"
                ),
            },
            _ => stored,
        };
        let cast = unpacked.cast(dtype)?;
        check_meaning(unpacked, &cast)?;
        Ok(cast)
    }
}

/// Where the scale of a tensor may be, if it has floats of at most 8 bits.
pub(crate) fn scale_keys(key: &str, content: &Content) -> impl Iterator<Item = String> {
    let is_quantised = matches!(content, Content::Packed { .. })
        || matches!(content.dtype(), Some(DType::F8E4M3 | DType::F8E5M2));
    let longer = SCALE_ENDINGS
        .iter()
        .map(move |ending| format!("{key}{ending}"));
    let beside = SCALE_NAMES
        .iter()
        .filter_map(move |name| Some(format!("{}{name}", key.strip_suffix("weight")?)));
    is_quantised
        .then(|| longer.chain(beside))
        .into_iter()
        .flatten()
}

/// A quantised weight and its scale, by their positions in a list and their keys in the file.
pub(super) struct ScaledWeight {
    positions: [usize; 2],
    keys: [Name; 2],
}

impl KeyList<'_> {
    /// This comes before the rename step, as a weight needs its scale even if that is ignored.
    pub(super) fn scaled_weights(&self) -> Vec<ScaledWeight> {
        let mut by_key = HashMap::new();
        let mut found = Vec::new();
        for (weight, item) in self.items.iter().enumerate() {
            for key in item
                .content()
                .into_iter()
                .flat_map(|content| scale_keys(&item.key, content))
            {
                if by_key.is_empty() {
                    let needed = self
                        .items
                        .iter()
                        .zip(0..)
                        .filter(|(item, _)| !item.is_optional);
                    by_key.extend(needed.map(|(item, position)| (&*item.key, position)));
                }
                found.extend(by_key.get(&*key).map(|&scale| ScaledWeight {
                    positions: [weight, scale],
                    keys: [item.key.clone(), key.into()],
                }));
            }
        }
        found
    }
}

impl Matcher<'_> {
    /// The fault to report if a weight is cast, and the value does not get its scale.
    pub(super) fn unscaled_cast(&self, weights: &[ScaledWeight]) -> Option<String> {
        let casts = self.reads.iter().filter(|read| read.cast.is_some());
        let cast_positions: HashSet<usize> = casts.map(|read| read.position).collect();
        let is_cast = |index| matches!(self.table.item(index).holds, Holding::Entry(_, position) if cast_positions.contains(&position));
        let unscaled = weights.iter().find(
            |ScaledWeight {
                 positions: [weight, scale],
                 ..
             }| { is_cast(*weight) && self.table.is_open(*scale) },
        )?;
        let [weight, scale] = unscaled.keys.each_ref().map(|key| quoted(key));
        Some(format!(
            "`cast_floats` would give the quantised {weight} without its scale {scale}; \
             give the type a field for the scale, and multiply by it"
        ))
    }
}
