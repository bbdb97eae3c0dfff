//! Moving each tensor to a device as it is made.

use std::any::TypeId;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::base::error::Result;
use crate::field::{OwnedLeaf, TypeInfo, TypedLeaf};

/// A device is only ever read, so a panic leaves nothing of it half done.
#[derive(Clone, Debug)]
pub(super) struct LoadDevice(pub(super) Arc<AssertUnwindSafe<candle_core::Device>>);

impl LoadDevice {
    /// Whether the type has a tensor that can go there.
    pub(super) fn suits(&self, info: TypeInfo) -> bool {
        let ids = [
            TypeId::of::<candle_core::Tensor>(),
            TypeId::of::<Arc<candle_core::quantized::QTensor>>(),
        ];
        info.any_within(|info| matches!(info, TypeInfo::Leaf(leaf) if ids.contains(&(leaf.id)())))
    }

    /// A leaf of any other backend stays where it is.
    pub(super) fn take<L: TypedLeaf>(&self, leaf: L) -> Result<L> {
        let Some(tensor) = leaf.as_leaf().downcast::<candle_core::Tensor>() else {
            return Ok(leaf);
        };
        OwnedLeaf::Boxed(Box::new(tensor.to_device(&self.0)?)).unbox()
    }
}
