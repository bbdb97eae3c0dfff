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
        for (slot, relaxed) in slots().zip(
            relaxed
                .inputs
                .tensors
                .iter_mut()
                .chain(&mut relaxed.outputs.tensors),
        ) {
            if matches!(self, Self::Shape(pattern) if matches(pattern, slot.name())) {
                (relaxed.shape, found) = (TensorShape::unknown(), true);
            }
            for axis in (0..slot.shape.len()).filter(|&axis| self.covers(slot, axis)) {
                let mut axes = relaxed.shape.axes();
                axes.dims
                    .get_mut(axis)
                    .into_iter()
                    .for_each(|dim| *dim = Dim::default());
                (relaxed.shape, found) = (axes.finish(), true);
            }
        }
        let names = || few(slots().map(|slot| format!("{}{}", slot.name(), slot.shape)));
        match self {
            _ if found => Ok(()),
            Self::Name(name) => {
                bail!(
                    Invalid,
                    "expected a dim `{}` to relax, found {}",
                    brief(name),
                    names()
                )
            }
            Self::Axis(slot, axis) => {
                bail!(
                    Invalid,
                    "expected a `{}` with an axis {axis} to relax, found {}",
                    brief(slot),
                    names()
                )
            }
            Self::Shape(slot) => bail!(
                Invalid,
                "expected a `{}` to relax, found {}",
                brief(slot),
                names()
            ),
        }
    }

    fn covers(&self, slot: &TensorSpec, axis: usize) -> bool {
        match self {
            Self::Name(name) => slot.dim_name(axis) == Some(name),
            Self::Axis(pattern, wanted) => axis == *wanted && matches(pattern, slot.name()),
            Self::Shape(_) => false,
        }
    }
}
