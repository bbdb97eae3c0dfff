//! The tensors of one run against the model's slots. A dim name has one size throughout.

use std::collections::HashMap;
use std::fmt::Display;

use crate::error::{Error, Result, bail};
use crate::spec::TensorSpec;
use crate::tensor::DynTensor;
use crate::text::brief;

/// Each dim name so far, with its size and the slot and axis that gave it.
#[derive(Default)]
pub(super) struct Sizes<'a>(HashMap<&'a str, (usize, &'a str, usize)>);

pub(super) fn place(side: &str, name: &str) -> impl Display + use<> {
    format!("{side} `{}`", brief(name))
}

impl<'a> Sizes<'a> {
    pub(super) fn check(&mut self, side: &str, slot: &'a TensorSpec, tensor: &DynTensor) -> Result<()> {
        self.fit(slot, tensor).map_err(|error: Error| error.context(place(side, slot.name())))
    }

    fn fit(&mut self, slot: &'a TensorSpec, tensor: &DynTensor) -> Result<()> {
        slot.check_sizes(tensor)?;
        for (axis, &found) in tensor.dims().iter().enumerate() {
            let Some(name) = slot.dim_name(axis) else { continue };
            let (size, origin, origin_axis) = *self.0.entry(name).or_insert((found, slot.name(), axis));
            if size != found {
                let (name, origin) = (brief(name), brief(origin));
                bail!(
                    Shape,
                    "axis {axis} is {found}, but `{name}` is {size} (from `{origin}`, axis {origin_axis}); \
                     the model declares {}",
                    slot.shape
                );
            }
        }
        Ok(())
    }
}
