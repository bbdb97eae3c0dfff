//! What makes a composite a field. Each kind supplies `from_parts` and its `AnyLeaf` impl.

use std::any::{Any, type_name};

use super::{DenseTensor, Ragged, Sparse};
use crate::dtype::Element;
use crate::error::{Error, ErrorKind, Result};
use crate::field::{Field, HoldsDType, HoldsTensors, LeafInfo, LeafRef, Node, OwnedLeaf, Source, TypeInfo};
use crate::spec::{Layout, RaggedSpec, SparseSpec};
use crate::tensor::{DynTensor, Tensor};

fn build<C: Any>(leaf: OwnedLeaf, from_parts: fn(Vec<DynTensor>) -> Result<C>) -> Result<C> {
    let wrong = |found| Error::mismatch(ErrorKind::Structure, format_args!("a {}", type_name::<C>()), found);
    match leaf {
        OwnedLeaf::Parts(parts) => from_parts(parts),
        OwnedLeaf::Boxed(leaf) => {
            (leaf as Box<dyn Any>).downcast().map(|leaf| *leaf).map_err(|_| wrong("another type of tensor"))
        }
        OwnedLeaf::Host(_) => Err(wrong("a dense tensor")),
    }
}

macro_rules! composite_field {
    ($composite:ident, $spec:ty, $layout:expr) => {
        impl<V: DenseTensor> Field for $composite<V> {
            type Spec = $spec;
            type SpecInput = $spec;
            type SpecOutput = $spec;

            fn __node(&self) -> Node<'_> {
                Node::Leaf(LeafRef { any: self, host: None })
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Leaf(LeafInfo::composite::<Self, V>($layout))
            }

            fn __build(source: &mut dyn Source) -> Result<Self> {
                build(source.leaf(LeafInfo::composite::<Self, V>($layout))?, Self::from_parts)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<V: DenseTensor> HoldsTensors for $composite<V> {}
        #[diagnostic::do_not_recommend]
        impl<E, V: DenseTensor + HoldsDType<E>> HoldsDType<E> for $composite<V> {}

        impl<T: Element> From<$composite<Tensor<T>>> for $composite<DynTensor> {
            fn from(typed: $composite<Tensor<T>>) -> Self {
                typed.holding(typed.values().clone().into())
            }
        }

        impl<T: Element> TryFrom<$composite<DynTensor>> for $composite<Tensor<T>> {
            type Error = Error;

            fn try_from(erased: $composite<DynTensor>) -> Result<Self> {
                Ok(erased.holding(erased.values().clone().try_into()?))
            }
        }
    };
}
composite_field!(Ragged, RaggedSpec, Layout::Ragged(None));
composite_field!(Sparse, SparseSpec, Layout::Sparse);
