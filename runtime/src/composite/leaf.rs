//! What makes a composite a field. Each kind supplies `from_parts` and its `AnyLeaf` impl.

use std::any::{Any, type_name};

use super::{DenseTensor, Ragged, Sparse};
use crate::base::dtype::Element;
use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{
    AnyLeaf, Field, HoldsDType, HoldsNumbers, HoldsTensors, LeafInfo, LeafRef, Node, OwnedLeaf,
    Read, Source, TypeInfo,
};
use crate::spec::{Layout, RaggedSpec, SparseSpec};
use crate::tensor::{DynTensor, Tensor};

fn build<C: Any>(leaf: OwnedLeaf, from_parts: fn(Vec<DynTensor>) -> Result<C>) -> Result<C> {
    let wrong = |found| {
        Error::mismatch(
            ErrorKind::Structure,
            format_args!("a {}", type_name::<C>()),
            found,
        )
    };
    match leaf {
        OwnedLeaf::Parts(parts) => from_parts(parts),
        OwnedLeaf::Boxed(leaf) => (leaf as Box<dyn Any>)
            .downcast()
            .map(|leaf| *leaf)
            .map_err(|_| wrong("another type of tensor")),
        OwnedLeaf::Host(_) => Err(wrong("a dense tensor")),
    }
}

pub(super) fn boxed(composite: impl AnyLeaf) -> OwnedLeaf {
    OwnedLeaf::Boxed(Box::new(composite))
}

/// The methods of `AnyLeaf` that only forward, to a kind's methods and its module's `stack` and `concat`.
macro_rules! common_methods {
    ($values:ty) => {
        fn element_type(&self) -> crate::base::dtype::DType {
            self.dtype()
        }

        fn equals(&self, other: &dyn AnyLeaf) -> bool {
            (other as &dyn std::any::Any).downcast_ref() == Some(self)
        }

        fn duplicate(&self) -> OwnedLeaf {
            boxed(self.clone())
        }

        fn values(&self) -> Option<crate::field::LeafRef<'_>> {
            Some(crate::field::LeafRef::dense(&self.values))
        }

        fn with_values(&self, values: OwnedLeaf) -> Result<OwnedLeaf> {
            self.with_values(values.into_leaf::<$values>()?).map(boxed)
        }

        fn stacked(&self, items: &[&dyn AnyLeaf]) -> Result<OwnedLeaf> {
            stack::<$values>(&crate::field::downcast_all(items)?).map(boxed)
        }

        fn concatenated(&self, items: &[&dyn AnyLeaf], axis: usize) -> Result<OwnedLeaf> {
            concat::<$values>(&crate::field::downcast_all(items)?, axis).map(boxed)
        }

        fn sliced(&self, axis: usize, range: Range<usize>) -> Result<OwnedLeaf> {
            self.slice_axis(axis, range).map(boxed)
        }

        fn row(&self, index: usize) -> Result<OwnedLeaf> {
            self.row(index).map(boxed)
        }
    };
}
pub(super) use common_methods;

macro_rules! composite_field {
    ($composite:ident, $spec:ty, $layout:expr) => {
        impl<V: DenseTensor> Read for $composite<V> {
            fn __node(&self) -> Node<'_> {
                Node::Leaf(LeafRef {
                    any: self,
                    host: None,
                })
            }
        }

        impl<V: DenseTensor> Field for $composite<V> {
            type Spec = $spec;
            type SpecInput = $spec;
            type SpecOutput = $spec;

            const __REACH_0: $crate::field::Reach = $crate::field::Reach::Tensor {
                rank: None,
                dtype: V::DTYPE,
            };

            #[inline]
            fn __erased(&self) -> &dyn Read {
                self
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Leaf(LeafInfo::composite::<Self, V>($layout))
            }

            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                build(
                    source.leaf(at, LeafInfo::composite::<Self, V>($layout))?,
                    Self::from_parts,
                )
            }
        }

        #[diagnostic::do_not_recommend]
        impl<V> HoldsTensors for $composite<V> {}
        #[diagnostic::do_not_recommend]
        impl<E, V: HoldsDType<E>> HoldsDType<E> for $composite<V> {}
        #[diagnostic::do_not_recommend]
        impl<V: HoldsNumbers> HoldsNumbers for $composite<V> {}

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
