//! The value that gives the tensors which a file lacks.

use std::fmt;

use super::lazy::LazyTensor;
use crate::base::error::Result;
use crate::field::{AnyLeaf, LeafRef, Read, exact_spec};
use crate::spec::AnySpec;
use crate::tensor::DynTensor;

/// The value of `fill_from` or `update`.
pub(super) struct FillValue {
    pub(super) spec: AnySpec,
    /// It is `None` for `update`, which lends the tensors to the build itself.
    tensors: Option<Vec<HeldTensor>>,
}

/// A loader is `Send` and `Sync`, and a leaf need not be. One that is not known to be is copied to
/// the host.
enum HeldTensor {
    Host(DynTensor),
    Shared(Box<dyn AnyLeaf + Send + Sync>),
}

#[cfg_attr(not(feature = "candle"), expect(unused_variables))]
fn shared(leaf: LeafRef<'_>) -> Option<Box<dyn AnyLeaf + Send + Sync>> {
    #[cfg(feature = "candle")]
    if let Some(tensor) = leaf.downcast::<candle_core::Tensor>() {
        return Some(Box::new(tensor.clone()));
    }
    #[cfg(feature = "gguf")]
    if let Some(blocks) = leaf.downcast::<std::sync::Arc<candle_core::quantized::QTensor>>() {
        return Some(Box::new(blocks.clone()));
    }
    None
}

impl FillValue {
    pub(super) fn holding(value: &dyn Read) -> Result<Self> {
        let hold = |tensor: LazyTensor<'_>| match tensor.foreign().and_then(shared) {
            Some(leaf) => Ok(HeldTensor::Shared(leaf)),
            None => tensor.read().map(HeldTensor::Host),
        };
        let tensors = LazyTensor::all_of(value)?.into_iter().map(hold);
        Ok(Self {
            tensors: Some(tensors.collect::<Result<_>>()?),
            ..Self::outline(value)
        })
    }

    pub(super) fn outline(value: &dyn Read) -> Self {
        Self {
            spec: exact_spec(value.__node()),
            tensors: None,
        }
    }

    pub(super) fn is_updated(&self) -> bool {
        self.tensors.is_none()
    }

    pub(super) fn tensors(&self) -> Vec<LazyTensor<'_>> {
        let held = self.tensors.iter().flatten();
        let lent = held.map(|tensor| match tensor {
            HeldTensor::Host(tensor) => LazyTensor::Host(tensor.clone()),
            HeldTensor::Shared(leaf) => LazyTensor::Foreign(LeafRef {
                any: &**leaf,
                host: None,
            }),
        });
        lent.collect()
    }
}

impl fmt::Debug for FillValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}
