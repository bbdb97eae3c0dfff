//! Casting a stored tensor, unless that changes what it means.

use std::collections::HashMap;

use super::entry::Content;
use super::list::{Holding, KeyList, Keyed};
use super::matching::Matcher;
use super::recipes::Recipes;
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
    /// Whether it has floats whose values are known.
    pub(super) fn has_floats(&self) -> bool {
        match self {
            Self::Packed { dtype, .. } => PackedFloat::named(dtype).is_some(),
            #[cfg(feature = "gguf")]
            Self::Quantized { .. } => self.suits_candle(),
            _ => self.dtype().is_some_and(DType::is_float),
        }
    }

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
            #[cfg(feature = "gguf")]
            Self::Quantized { .. } => &self.dequantize(stored)?,
            #[cfg(not(feature = "gguf"))]
            Self::Quantized { dtype, .. } => bail!(
                Unsupported,
                "expected plain floats, found {dtype}, whose values need the feature `gguf`"
            ),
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

/// A quantised weight and its scale, by their positions among the entries and their keys in the file.
/// A saved static has no position.
pub(super) struct ScaledWeight {
    positions: [Option<usize>; 2],
    keys: [Name; 2],
    /// The position of the scale in the list.
    scale_item: usize,
}

impl KeyList<'_> {
    /// This comes before the rename step, as a weight needs its scale even if that is ignored.
    pub(super) fn scaled_weights(&self) -> Vec<ScaledWeight> {
        let mut by_key = HashMap::new();
        let mut found = Vec::new();
        let position = |item: &Keyed<'_>| match item.holds {
            Holding::Entry(_, position) => Some(position),
            _ => None,
        };
        for item in &self.items {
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
                    by_key.extend(needed.map(|(item, index)| (&*item.key, index)));
                }
                found.extend(by_key.get(&*key).map(|&scale| ScaledWeight {
                    positions: [item, &self.items[scale]].map(position),
                    scale_item: scale,
                    keys: [item.key.clone(), key.into()],
                }));
            }
        }
        found
    }
}

impl Matcher<'_> {
    /// The fault to report if a weight is cast, and the value does not get its scale.
    pub(super) fn unscaled_cast(
        &self,
        weights: &[ScaledWeight],
        recipes: &Recipes,
    ) -> Option<String> {
        if weights.is_empty() {
            return None;
        }
        let casts = self.reads.iter().filter(|read| read.cast.is_some());
        let cast = recipes.with_inputs(casts.map(|read| read.position));
        let taken = recipes.with_inputs(self.reads.iter().map(|read| read.position));
        let unscaled = weights.iter().find(|scaled| {
            let [weight, scale] = scaled.positions;
            let is_scaled = !self.table.is_open(scaled.scale_item)
                || scale.is_some_and(|at| taken.contains(&at));
            weight.is_some_and(|at| cast.contains(&at)) && !is_scaled
        })?;
        let option = if self.loader.cast_floats {
            "cast_floats"
        } else {
            "floats"
        };
        let [weight, scale] = unscaled.keys.each_ref().map(|key| quoted(key));
        Some(format!(
            "`{option}` would give the quantised {weight} without its scale {scale}; \
             give the type a field for the scale, and multiply by it"
        ))
    }
}
