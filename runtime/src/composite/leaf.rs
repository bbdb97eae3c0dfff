//! What makes a composite a field.

/// Implements the walk's traits for a kind, in its `batching` module. That has `stack` and `concat`,
/// and the type has `from_parts`, `slice_axis`, `row` and `gather`. The braces hold the other
/// functions of `AnyLeaf` and of `TypedLeaf`.
macro_rules! composite_field {
    ($composite:ident, $spec:ty, $layout:expr, { $($any:tt)* }, { $($typed:tt)* }) => { const _: () = {
        use std::any::{Any, TypeId};

        use $crate::base::dtype::{DType, Element};
        use $crate::base::error::Error;
        use $crate::field::*;
        use $crate::tensor::{Pool, Tensor};

        impl<V: DenseTensor> AnyLeaf for $composite<V> {
            $($any)*

            fn element_type(&self) -> DType {
                self.dtype()
            }

            fn equals(&self, other: &dyn AnyLeaf) -> bool {
                (other as &dyn Any).downcast_ref() == Some(self)
            }

            fn duplicate(&self) -> OwnedLeaf {
                OwnedLeaf::Boxed(Box::new(self.clone()))
            }

            fn values(&self) -> Option<LeafRef<'_>> {
                Some(self.values.as_leaf())
            }

            fn with_values(&self, values: OwnedLeaf) -> Result<OwnedLeaf> {
                Ok(OwnedLeaf::Boxed(Box::new(self.with_values(V::from_owned(values)?)?)))
            }
        }

        impl<V: DenseTensor> TypedLeaf for $composite<V> {
            $($typed)*

            fn info() -> LeafInfo {
                LeafInfo { id: TypeId::of::<Self>, layout: $layout, rank: None, ..V::info() }
            }

            fn as_leaf(&self) -> LeafRef<'_> {
                LeafRef { any: self, host: None }
            }

            fn from_owned(leaf: OwnedLeaf) -> Result<Self> {
                match leaf {
                    OwnedLeaf::Parts(parts) => Self::from_parts(parts),
                    other => other.unbox(),
                }
            }

            fn stacked(items: &[&Self], axis: usize, _: Option<&mut Pool>) -> Result<Self> {
                if axis == 0 { stack(items) } else { Err(not_dense()) }
            }

            fn concatenated(items: &[&Self], axis: usize) -> Result<Self> {
                concat(items, axis)
            }

            fn sliced(&self, axis: usize, range: Range<usize>) -> Result<Self> {
                self.slice_axis(axis, range)
            }

            fn indexed(&self, axis: usize, index: usize) -> Result<Self> {
                if axis == 0 { self.row(index) } else { Err(not_dense()) }
            }

            fn gathered(&self, axis: usize, indices: &[usize]) -> Result<Self> {
                if axis == 0 {
                    return self.gather(indices);
                }
                check_indices(indices, axis_size(&self.extent(), axis)?)?;
                let slice = |range| self.slice_axis(axis, range);
                gather_by_slices(indices, slice, |parts| concat(parts, axis))
            }
        }

        impl<V: DenseTensor> Read for $composite<V> {
            fn __node(&self) -> Node<'_> {
                Node::Leaf(self.as_leaf())
            }
        }

        impl<V: DenseTensor> Field for $composite<V> {
            type Spec = $spec;
            type SpecInput = $spec;
            type SpecOutput = $spec;
            const __REACH_0: Reach = Reach::Tensor { rank: None, dtype: V::DTYPE };

            #[inline]
            fn __erased(&self) -> &dyn Read {
                self
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Leaf(Self::info())
            }

            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                source.leaf(at)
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
    };};
}
pub(super) use composite_field;
