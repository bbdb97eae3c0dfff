//! The tensors of one run against the model's slots. A dim name has one size throughout.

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
    pub(super) fn new() -> Self {
        Self(ShapeNames::new())
    }

    pub(super) fn check(
        &mut self,
        side: &str,
        slot: &'a TensorSpec,
        tensor: &DynTensor,
    ) -> Result<()> {
        self.fit(slot, tensor)
            .map_err(|error| error.context(place(side, slot.name())))
    }

    fn fit(&mut self, slot: &'a TensorSpec, tensor: &DynTensor) -> Result<()> {
        slot.check_sizes(tensor)?;
        let Err(clash) = self.0.bind(&slot.shape, tensor.dims(), || slot.name()) else {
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
