//! Taking what a model declares wrongly out of its signature.

use super::Signature;
use crate::base::dotted::matches;
use crate::base::error::{Result, bail};
use crate::base::text::{brief, few};
use crate::spec::{Dim, TensorShape, TensorSpec};

#[derive(Clone, Debug)]
pub(super) enum Relaxed {
    Name(String),
    Axis(String, usize),
    Shape(String),
}

impl Relaxed {
    /// What to relax is looked up in `declared`, so that the order of the options does not matter.
    pub(super) fn apply(&self, declared: &Signature, relaxed: &mut Signature) -> Result<()> {
        let slots = || declared.inputs().iter().chain(declared.outputs());
        let mut found = matches!(self, Self::Name(name) if declared.has_placeholder(name));
        let Signature { inputs, outputs } = relaxed;
        for (slot, relaxed) in slots().zip(inputs.tensors.iter_mut().chain(&mut outputs.tensors)) {
            let mut axes = relaxed.shape.axes();
            for axis in (0..slot.shape.len()).filter(|&axis| self.covers(slot, axis)) {
                found = true;
                // An earlier option may have dropped the whole shape.
                if let Some(dim) = axes.dims.get_mut(axis) {
                    *dim = Dim::default();
                }
            }
            relaxed.shape = axes.finish();
            if matches!(self, Self::Shape(pattern) if matches(pattern, slot.name())) {
                found = true;
                relaxed.shape = TensorShape::unknown();
            }
        }
        let wanted = match self {
            _ if found => return Ok(()),
            Self::Name(name) => format!("dim `{}`", brief(name)),
            Self::Axis(slot, axis) => format!("`{}` with an axis {axis}", brief(slot)),
            Self::Shape(slot) => format!("`{}`", brief(slot)),
        };
        let names = few(slots().map(|slot| format!("{}{}", slot.name(), slot.shape)));
        bail!(Invalid, "expected a {wanted} to relax, found {names}")
    }

    fn covers(&self, slot: &TensorSpec, axis: usize) -> bool {
        match self {
            Self::Name(name) => slot.dim_name(axis) == Some(name),
            Self::Axis(pattern, wanted) => axis == *wanted && matches(pattern, slot.name()),
            Self::Shape(_) => false,
        }
    }
}
