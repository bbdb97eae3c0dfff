//! The tensors of one run against the model's slots. A dim name has one size throughout.
//!
//! A merged decoder passes tensors without elements in place of a cache that it has not got yet, or that
//! has not changed. So such an input says nothing of the outputs, and such an output meets any name.

use std::fmt::Display;

use crate::base::error::{Result, bail};
use crate::base::text::{brief, list};
use crate::field::ShapeNames;
use crate::spec::TensorSpec;
use crate::tensor::DynTensor;

/// Each dim name so far, with the name of the slot that gave its size.
pub(super) struct LabelSizes<'a>(ShapeNames<'a, &'a str>);

pub(super) fn place(side: &str, name: &str) -> impl Display + use<> {
    format!("{side} `{}`", brief(name))
}

impl<'a> LabelSizes<'a> {
    /// Checks the inputs, and gives the sizes that the outputs must have.
    pub(super) fn of_inputs<'t>(
        inputs: impl Iterator<Item = (&'a TensorSpec, &'t DynTensor)> + Clone,
    ) -> Result<Self> {
        let mut sizes = Self(ShapeNames::new());
        for (slot, tensor) in inputs.clone() {
            slot.check_sizes(tensor)
                .and_then(|()| sizes.bind(slot, tensor))
                .map_err(|error| error.context(place("input", slot.name())))?;
        }
        if inputs.clone().any(|(_, tensor)| tensor.is_empty()) {
            sizes = Self(ShapeNames::new());
            for (slot, tensor) in inputs.filter(|(_, tensor)| !tensor.is_empty()) {
                sizes.bind(slot, tensor)?;
            }
        }
        Ok(sizes)
    }

    pub(super) fn check_output(&mut self, slot: &'a TensorSpec, tensor: &DynTensor) -> Result<()> {
        let mut checked = slot.check_sizes(tensor);
        if !tensor.is_empty() {
            checked = checked.and_then(|()| self.bind(slot, tensor));
        }
        checked.map_err(|error| error.context(place("output", slot.name())))
    }

    fn bind(&mut self, slot: &'a TensorSpec, tensor: &DynTensor) -> Result<()> {
        let Err(clash) = self.0.bind(&slot.shape, tensor.dims(), &[], || slot.name()) else {
            return Ok(());
        };
        let (first, size) = self.0.get(clash.slot);
        bail!(
            Shape,
            "axis {} is {}, but `{}` is {} (from `{}`, axis {}); the model declares {}",
            clash.axes.start,
            list(&tensor.dims()[clash.axes.clone()]),
            brief(first.name),
            list(size),
            brief(first.note),
            first.axis,
            slot.shape
        )
    }
}
