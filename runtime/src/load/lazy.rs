//! The tensors of a value that is being saved, or that fills a load.

use super::entry::Content;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::field::{LeafRef, Read};
use crate::spec::{Layout, TensorShape, TensorSpec};
use crate::tensor::DynTensor;

pub(crate) enum LazyTensor<'a> {
    Host(DynTensor),
    /// It is copied to the host only when its turn comes, so that a model on a device is never
    /// there whole.
    Foreign(LeafRef<'a>),
}

impl<'a> LazyTensor<'a> {
    /// In the order of leaves. A ragged or sparse tensor gives each of its parts.
    pub(crate) fn all_of(value: &'a dyn Read) -> Result<Vec<Self>> {
        let mut tensors = Vec::new();
        let mut parts = Vec::new();
        value.try_leaves(&mut |&leaf| {
            if leaf.host.is_none() && leaf.layout() == Layout::Dense {
                tensors.push(Self::Foreign(leaf));
            } else {
                leaf.push_parts(&mut parts)?;
                tensors.extend(parts.drain(..).map(Self::Host));
            }
            Ok(())
        })?;
        Ok(tensors)
    }

    pub(super) fn foreign(&self) -> Option<LeafRef<'a>> {
        match *self {
            Self::Host(_) => None,
            Self::Foreign(leaf) => Some(leaf),
        }
    }

    pub(crate) fn content(&self) -> Content {
        let spec =
            |dtype: DType, dims: &[usize]| TensorSpec::new(dtype, TensorShape::of_dims(dims));
        Content::Tensor(match self {
            Self::Host(tensor) => spec(tensor.dtype(), tensor.dims()),
            Self::Foreign(leaf) => spec(leaf.dtype(), &leaf.dims()),
        })
    }

    pub(crate) fn read(&self) -> Result<DynTensor> {
        let tensor = match self {
            Self::Host(tensor) => return Ok(tensor.clone()),
            Self::Foreign(leaf) => leaf.parts()?.swap_remove(0),
        };
        let (expected, found) = (self.content(), Self::Host(tensor.clone()).content());
        if found != expected {
            bail!(
                Invalid,
                "expected `Leaf::to_dyn` to give {expected}, found {found}"
            );
        }
        Ok(tensor)
    }
}
